// A stand-in for a payment provider, for payments.js. It prints each charge, and declines over 1,000.00.
// With DELAY_MS it is slow to answer, which leaves time to kill the caller after the money has moved.

import { createServer } from 'node:http'
import { json } from 'node:stream/consumers'
import { setTimeout as sleep } from 'node:timers/promises'

const charged = new Set()

const server = createServer(async (request, response) => {
  const key = request.headers['idempotency-key']
  const { cents } = await json(request).catch(() => ({}))
  if (!key || !Number.isInteger(cents))
    return response.writeHead(400).end('Send an Idempotency-Key and {cents}.')
  if (cents > 100_000) return response.writeHead(402).end('The card was declined.')

  console.log(charged.has(key) ? `Already charged for ${key}` : `Charged ${cents} cents for ${key}`)
  charged.add(key)
  await sleep(Number(process.env.DELAY_MS ?? 0))
  response.end('Paid.')
})

server.listen(process.env.PORT ?? 8099, '127.0.0.1', () => {
  console.log(`The provider is listening on http://127.0.0.1:${server.address().port}`)
})
