// It has the textbook consumer's inbox and transaction, so each wrong level that it leaves is a lost update.

import type { AddressInfo } from 'node:net'
import { fastify } from 'fastify'
import pg from 'pg'
import type { Sale } from '../workloads.js'
import { addMovement, type Execute } from './tables.js'
import { applyOnce, CONNECTIONS } from './textbook.js'

async function readThenWrite(execute: Execute, sale: Sale): Promise<void> {
  const level = [sale.subject, sale.data.branch]
  const { rows } = await execute('select on_hand::float8 from levels where (sku, branch) = ($1, $2)', level)
  const [{ on_hand } = { on_hand: 0 }] = rows as { on_hand: number }[]
  await addMovement(execute, sale)
  await execute(
    'insert into levels values ($1, $2, $3) on conflict (sku, branch) do update set on_hand = $3',
    [...level, on_hand + sale.data.delta],
  )
}

const pool = new pg.Pool({ connectionString: process.argv[2], max: CONNECTIONS })
const api = fastify().post('/v1/events', async ({ body }) => {
  const client = await pool.connect()
  await applyOnce(client, body as Sale, readThenWrite).finally(() => client.release())
  return {}
})
await api.listen({ host: '127.0.0.1', port: 0 })
process.on('disconnect', () => process.exit())
process.send?.((api.server.address() as AddressInfo).port)
