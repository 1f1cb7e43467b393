// An app of your own: npx evenkeel serve --app examples/wallets.js --data wallets-data

import { defineApp, defineConsumer, defineStream, refuse } from 'evenkeel'
import { z } from 'zod'

const amount = z.object({ cents: z.int().positive() })

const wallets = defineStream({
  name: 'wallets',
  // A withdrawal that overtook its deposit would be refused, so each wallet's events keep their order.
  ordering: 'version',
  events: { Deposited: amount, Withdrawn: amount },
  upcasters: {
    Deposited: [
      {
        from: 1,
        note: 'Deposits were in euros, and are in cents.',
        upcast: ({ euros }) => ({ cents: Math.round(euros * 100) }),
      },
    ],
  },
})

const table = 'create table balances (wallet text primary key, cents bigint not null)'

const balances = defineConsumer({
  name: 'balances',
  streams: [wallets],
  migrations: [{ number: 1, name: 'balances', olderCode: 'incompatible', sql: table }],

  async handle({ type, key, data }, { sql }) {
    if (type === 'Deposited') {
      await sql`
        insert into balances values (${key}, ${data.cents})
        on conflict (wallet) do update set cents = balances.cents + excluded.cents`
      return
    }
    const paid = await sql`
      update balances set cents = cents - ${data.cents} where wallet = ${key} and cents >= ${data.cents} returning 1`
    if (paid.length === 0) return refuse('insufficient-funds')
  },
})

export default defineApp({ consumers: [balances] })

/** Mounted under /v1, behind the token. */
export function routes(api, engine) {
  api.get('/balances', () =>
    engine.read(balances, (sql) => sql`select * from balances order by wallet limit 100`),
  )
}
