// The manual's code, as it is written. A fragment is given the few names that it takes for granted.

import { join } from 'node:path'
import * as library from 'evenkeel'
import { startTester } from 'evenkeel/testing'
import pg from 'pg'
import { expect, onTestFinished, test } from 'vitest'
import { z } from 'zod'
import { blocks } from '../../scripts/doc-blocks.js'
import { freePort } from '../../scripts/free-port.js'
import { query } from '../../scripts/postgres.js'
import { createTopic, produce } from '../support/kafka.js'
import { httpClient, node, serve, TOKEN } from '../support/processes.js'
import { drained } from '../support/receivers.js'
import { replay } from '../support/replays.js'
import { keysFor } from '../support/retail.js'
import {
  anyStore,
  describeKafka,
  describePostgres,
  kafkaStore,
  postgresStore,
  start,
} from '../support/stores.js'
import { codeOf, project } from './pages.js'

const { defineApp, defineConsumer, defineStream, readMigrations } = library
const AsyncFunction = (async () => {}).constructor
const evaluate = (code, names = {}) => {
  const all = { ...library, z, ...names }
  return AsyncFunction(...Object.keys(all), code)(...Object.values(all))
}
const runProgram = (source, env = {}) =>
  node(['program.js'], { cwd: project({ 'program.js': source }), env: { FORCE_COLOR: '0', ...env } })

test("the README's consumer counts its payment once", async () => {
  const stdout = "[ { account: 'acme', cents: 500 } ]\n"
  expect(await runProgram(codeOf('../README', 'js')[0]).exited).toEqual({ code: 0, stdout, stderr: '' })
})

test("the client's example records, reserves and reads its level", async () => {
  const server = await serve(await anyStore())
  const [{ token }] = await keysFor(server, 'YORK')
  const env = { EVENKEEL_URL: server.url, EVENKEEL_TOKEN: token }
  expect(await runProgram(codeOf('branches', 'js')[0], env).exited).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/'applied'.*onHand: '12',\s+reserved: '2'/s),
  })
})

test("the tester's example passes under node:test, and with its balances in memory fails as the page shows", {
  tags: 'slow',
}, async () => {
  const [app, tests] = codeOf('testing', 'js')
  const forgetful = `const memory = new Map()\n${app}`
    .replace(
      /const \[held\] = .*/,
      "key = [key, (await sql`select 'balances'::regclass::oid`)[0].oid]\nconst held = memory.get(String(key))",
    )
    .replace(/await sql`insert/, 'memory.set(String(key), { cents })\nkey = key[0]\n$&')
  const cwd = project({ 'wallets.js': app, 'wallets.test.js': tests, 'forgetful.js': forgetful })
  expect(await node(['--test-reporter=tap', 'wallets.test.js'], { cwd }).exited).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('# pass 4'),
  })

  const tester = await startTester((await import(join(cwd, 'forgetful.js'))).default)
  onTestFinished(() => tester.stop())
  const events = await evaluate(`${/const events.*?\n\)\)/s.exec(tests)[0]}\nreturn events`)
  await expect(tester.shake(events, { seed: 7 })).rejects.toThrow(blocks('text', 'docs/testing.md')[0].trim())
})

describePostgres("The manual's fragments", () => {
  const invoices = {
    number: 1,
    name: 'invoices',
    olderCode: 'incompatible',
    sql: 'create table invoices (order_id text, cents integer, id serial, written_at timestamptz default now())',
  }
  const cents = z.object({ cents: z.int().default(0) })
  const paid = (subject, data) => ({ source: '/shop', id: subject, type: 'OrderPaid', subject, data })

  test('on effects charge and publish once, on a pool, and those on replay and migrations fit them', async () => {
    const [declaring, publishing, producing] = codeOf('effects', 'js')
    const [honouring, tables] = codeOf('replay', 'js')
    const folder = project({ '002-tax.sql': codeOf('library', 'sql')[0] })
    const charged = []
    const names = {
      streams: [
        defineStream({
          name: 'orders',
          ordering: 'arrival',
          events: { OrderPaid: cents, InvoiceIssued: cents },
        }),
      ],
      migrations: [invoices, ...readMigrations(folder)],
      provider: { charge: ({ cents, idempotencyKey }) => charged.push([idempotencyKey, cents]) },
      bank: { balance: 100 },
    }
    const app = await evaluate(
      declaring
        .replace('// ...', `name: 'billing', streams, migrations, ignore: ['InvoiceIssued'], ${tables},`)
        .replace(
          '{ key, data }, { sql, effect }) {',
          `event, { sql, effect, publish }) {
          const [{ key, data }, { cents }, { balance }] = [event, event.data, bank]
          ${honouring}${publishing}`,
        )
        .replace('export default', 'return'),
      names,
    )
    const { database } = await postgresStore()
    const pool = new pg.Pool({ connectionString: database })
    onTestFinished(() => pool.end())
    const engine = await evaluate(`${codeOf('your-app', 'js')[0]}return engine`, { app, pool })
    onTestFinished(() => engine.stop())

    await engine.publish([paid('a', { cents: 50 }), paid('a', { cents: 50 }), paid('dear', { cents: 500 })])
    const client = await pool.connect()
    await client.query('create table orders (id text, paid boolean)')
    await evaluate(producing, { client, engine, id: 'b' }).finally(() => client.release())
    await expect
      .poll(() => charged.toSorted())
      .toEqual([
        ['order-a', 50],
        ['order-b', 0],
      ])
    await drained(engine)
    expect(await engine.outcome({ source: '/consumers/billing/orders', id: 'invoice-a' })).toMatchObject({
      status: 'applied',
    })
    names.bank.balance = 0
    expect(await replay(engine, 'check')).toMatchObject({ differences: 0, otherOutcomes: 0 })
    expect(await query(database, 'select tax from evenkeel_billing.invoices')).toHaveLength(2)
  })

  test('on ordering wait for a version, ask for it, and lift an old shape', async () => {
    const [plain, asking, lifting] = codeOf('ordering', 'js')
    const asked = []
    const names = { events: { OrderPaid: cents }, shop: { resend: (...gap) => asked.push(gap) } }
    expect(await evaluate(`${plain}return orders`, names)).toMatchObject({ ordering: 'version' })
    const orders = await evaluate(`return ${asking.replace('gaps: {', 'gaps: { askEveryMs: 1,')}`, names)
    const handled = []
    const streams = [orders, await evaluate(`return ${lifting}`)]
    const consumer = defineConsumer({ name: 'all', streams, handle: ({ data }) => void handled.push(data) })
    const engine = await start(defineApp({ consumers: [consumer] }), await postgresStore())
    const deposit = { ...paid('w', { euros: 1.5 }), type: 'Deposited', aggregateversion: 1 }
    await engine.publish([{ ...paid('a', {}), aggregateversion: 3 }, deposit], { waitMs: 60_000 })
    expect(handled).toEqual([{ cents: 150 }])
    await expect.poll(() => asked[0]).toEqual(['a', 1, 2])
  })

  test("on serving HTTP mount a route beside the engine's", async () => {
    const [port, { database }] = [await freePort(), await postgresStore()]
    const consumer = codeOf('../README', 'js')[0].replace("data: 'billing-data'", `database: '${database}'`)
    const serving = codeOf('your-app', 'js')[1].replaceAll('8080', port)
    await runProgram(consumer.replace('await engine.stop()', serving), { EVENKEEL_TOKEN: TOKEN }).printed(
      /#sign-in=/,
    )
    expect((await httpClient(`http://127.0.0.1:${port}`).call('/v1/ledger')).body).toEqual([
      { account: 'acme', cents: 500 },
    ])
  })
})

describeKafka('The app in the page on Kafka', () => {
  test('reads a plain JSON topic once', async () => {
    const payment = JSON.stringify({ reference: 'r-1', account: 'acme', cents: 500 })
    await produce(await createTopic({ topic: 'bank.payments' }), [payment, payment])
    const store = await kafkaStore()
    const { call } = await serve({
      ...store,
      app: join(project({ 'app.js': codeOf('kafka', 'js')[0] }), 'app.js'),
    })
    await call('/v1/status', { headers: { prefer: 'wait=60' } })
    expect(await query(store.database, 'table evenkeel_billing.receipts')).toEqual([
      { account: 'acme', cents: '500' },
    ])
  })
})
