// Charges each order once, through a provider that takes an idempotency key.
//   node examples/payment-provider.js
//   npx evenkeel serve --app examples/payments.js --data payments-data

import { DeliveryError, defineApp, defineConsumer, defineStream } from 'evenkeel'
import { z } from 'zod'

const provider = process.env.PROVIDER_URL ?? 'http://127.0.0.1:8099'

const checkouts = defineStream({
  name: 'checkouts',
  ordering: 'arrival',
  events: { CheckedOut: z.object({ cents: z.int().positive() }) },
})

const table = 'create table invoices (order_id text primary key, cents bigint not null)'

const billing = defineConsumer({
  name: 'billing',
  streams: [checkouts],
  migrations: [{ number: 1, name: 'invoices', olderCode: 'incompatible', sql: table }],

  async handle({ key, data }, { sql, effect }) {
    await sql`insert into invoices values (${key}, ${data.cents}) on conflict do nothing`
    // The business key names the order, not the event, so checking out twice still charges once.
    effect('charge', `order-${key}`, { cents: data.cents })
  },
})

/** It runs again if the process dies before its success is recorded. The provider then knows the key. */
async function charge({ cents }, { businessKey, signal }) {
  const response = await fetch(`${provider}/charges`, {
    method: 'POST',
    headers: { 'idempotency-key': encodeURIComponent(businessKey), 'content-type': 'application/json' },
    body: JSON.stringify({ cents }),
    signal,
  })
  const answer = await response.text()
  // Trying a declined card again would not help, so that goes straight to an operator.
  if (!response.ok)
    throw new DeliveryError(`${response.status}: ${answer}`, { final: response.status === 402 })
}

export default defineApp({ consumers: [billing], effects: { charge: { deliver: charge, timeoutMs: 5000 } } })
