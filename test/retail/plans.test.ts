// The statements that every event or read sends must not read more as their tables grow, whatever
// the planner believes of those. `auto_explain` reports each plan as it really ran.

import { startEngine } from 'evenkeel'
import { createServer } from 'evenkeel/server'
import pg from 'pg'
import { beforeAll, expect, onTestFinished, test } from 'vitest'
import { retailApi, retailApp } from '#dist/retail/app'
import { query } from '../../scripts/postgres.js'
import { caughtUp, range } from '../support/notes-app.mjs'
import { httpClient, TOKEN } from '../support/processes.js'
import { minutesAgo, orderEvent, orderOf, stockEvent } from '../support/retail.js'
import { backUp, describePostgres, postgresStore, silent, start } from '../support/stores.js'

const LARGE = ['inbox', 'keys', 'cursors', 'versions', 'queues', 'waiting', 'levels', 'entries', 'orders']
const ROWS = 6000
const BATCH = 50

const AUTO_EXPLAIN = Object.entries({
  session_preload_libraries: 'auto_explain',
  'auto_explain.log_min_duration': 0,
  'auto_explain.log_analyze': 'on',
  'auto_explain.log_timing': 'off',
  'auto_explain.log_nested_statements': 'on',
  'auto_explain.log_format': 'json',
  'auto_explain.log_level': 'notice',
})
  .map(([name, value]) => `-c ${name}=${value}`)
  .join(' ')

const branchOf = (n, place) => `B${n % 100}-${place}`
const at = (type, n, branch, data) =>
  stockEvent(type, `SKU-${n}`, { branch: branchOf(n, branch), ...data }, { time: minutesAgo(60 - branch) })
const sale = (n, branch) => at('MovementRecorded', n, branch, { delta: 1 })
/** Each SKU at five branches, an order that is open, and one that waits for its first version. */
const history = (n) => [
  ...range(5).map((branch) => sale(n, branch)),
  orderOf(`open-${n}`, [[`SKU-${n}`, 1]], branchOf(n, 0)),
  orderEvent(`parked-${n}`, 2, 'Paid'),
]

async function grow(store, numbers) {
  const engine = await startEngine(retailApp, { ...store, logger: silent })
  await onEveryTable(store, 'alter table %s set (autovacuum_enabled = off)')
  const events = numbers.flatMap(history)
  while (events.length > 0) await engine.publish(events.splice(0, 10_000))
  await caughtUp(engine)
  await engine.stop()
  // Announcing the parked keys rightly reads them all, so their alerts must not fall due in a slow run.
  await query(store.database, 'update evenkeel.queues set alert_micros = alert_micros + 3600e6')
}

async function onEveryTable({ database }, command) {
  const rows = await query(database, 'select format($1, relid::regclass) as text from pg_stat_user_tables', [
    command,
  ])
  await query(database, rows.map(({ text }) => text).join(';'))
}

function* scansOf(node, statement) {
  if (node['Relation Name'] && node['Node Type'] !== 'ModifyTable') {
    const each = node['Actual Rows'] + (node['Rows Removed by Filter'] ?? 0)
    yield {
      table: node['Relation Name'],
      by: node['Node Type'],
      rows: each * node['Actual Loops'],
      statement,
    }
  }
  for (const child of node.Plans ?? []) yield* scansOf(child, statement)
}

/** Every scan of a start, of a batch of each kind of event, of the reads that follow it, and of one alert. */
async function scansOfWork({ database }) {
  const scans = []
  const pool = new pg.Pool({ connectionString: database, options: AUTO_EXPLAIN }).on('connect', (client) =>
    client.on('notice', ({ message }) => {
      const explained = JSON.parse(message.slice(message.indexOf('{')))
      scans.push(...scansOf(explained.Plan, explained['Query Text'].replace(/\s+/g, ' ').slice(0, 150)))
    }),
  )
  onTestFinished(() => pool.end())
  const engine = await start(retailApp, { pool })
  const server = await createServer(engine, { tokens: [TOKEN], ...retailApi, logger: silent })
  onTestFinished(() => server.close())
  const { call } = httpClient(await server.listen({ host: '127.0.0.1', port: 0 }))

  const events = range(BATCH, 1000).flatMap((n) => [
    sale(n, 0),
    sale(n, 9),
    at('Counted', n, 1, { quantity: 5 }),
    at('AdjustmentRequested', n, 2, { delta: -9 }),
    orderEvent(`open-${n}`, 3, 'Fulfilled'),
    orderOf(`parked-${n}`, [[`SKU-${n}`, 1]], branchOf(n, 3)),
  ])
  await engine.publish(events, { waitMs: 60_000 })
  await engine.publish(events, { waitMs: 60_000 })
  for (const path of [
    '/v1/stock?sku=SKU-1000&branch=B0-1',
    '/v1/stock?branch=B0-4',
    `/v1/stock?branch=B0-0&asOf=${minutesAgo(0)}`,
    '/v1/movements?sku=SKU-1000&branch=B0-1',
    '/v1/movements?branch=B0-0',
    '/v1/orders/parked-1000',
  ])
    expect((await call(path)).status).toBe(200)
  await query(database, "update evenkeel.queues set alert_micros = 0 where key = 'parked-0'")
  await expect
    .poll(() => scans.some(({ statement }) => statement.includes('queues set alert_micros = null')))
    .toBe(true)
  return scans
}

describePostgres('the hot statements', () => {
  const stores = {}
  beforeAll(async () => {
    const store = await postgresStore()
    await grow(store, range(ROWS))
    stores.missing = store
    stores.fresh = await backUp(store)
    await query(stores.fresh.database, 'vacuum analyze')

    stores.stale = await postgresStore()
    await grow(stores.stale, range(1))
    await query(stores.stale.database, 'analyze')
    await grow(stores.stale, range(ROWS - 1, 1))
  })

  test.each(['missing', 'stale', 'fresh'])(
    'read no large table through, when the statistics are %s',
    async (state) => {
      const scans = (await scansOfWork(stores[state])).filter(({ table }) => LARGE.includes(table))
      expect(new Set(scans.map(({ table }) => table))).toEqual(new Set(LARGE))
      expect(scans.filter(({ rows }) => rows > ROWS / 4)).toEqual([])
    },
  )

  test('sum a past level from the index alone', async () => {
    const sums = (await scansOfWork(stores.fresh)).filter(
      ({ table, statement }) => table === 'entries' && statement.trim() === '',
    )
    expect(sums.map(({ by }) => by)).toContain('Index Only Scan')
  })
})
