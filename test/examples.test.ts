import { eq } from 'drizzle-orm'
import { drizzle } from 'drizzle-orm/node-postgres'
import { integer, pgTable, text } from 'drizzle-orm/pg-core'
import pg from 'pg'
import { expect, onTestFinished, test } from 'vitest'
import { query } from '../scripts/postgres.js'
import { note, notesApp, range, seen, send, version, versionedApp } from './support/notes-app.mjs'
import { evenkeel, flags, node, ROOT, serve } from './support/processes.js'
import { httpReceiver } from './support/receivers.js'
import { WAIT } from './support/retail.js'
import {
  anyStore,
  describeIn,
  describePostgres,
  embeddedStore,
  postgresStore,
  scratchFile,
  start,
} from './support/stores.js'

const app = `${ROOT}examples/wallets.js`

describeIn('postgresql', 'serve --app', (newStore) => {
  test('runs the wallets example in place of the stock service, which then keeps off its store', async () => {
    const store = await newStore()
    const server = await serve({ ...store, app })
    const event = (aggregateversion, type, data, more = {}) => ({
      ...{ specversion: '1.0', source: '/bank', id: `w-${aggregateversion}`, subject: 'w' },
      ...{ aggregateversion, type, data, ...more },
    })
    await server.post([event(3, 'Withdrawn', { cents: 550 }), event(5, 'Withdrawn', { cents: 1 })], WAIT)
    await server.post(
      [event(2, 'Deposited', { cents: 75 }, { dataversion: 2 }), event(1, 'Deposited', { euros: 5 })],
      WAIT,
    )
    expect((await server.call('/v1/balances')).body).toEqual([{ wallet: 'w', cents: '25' }])
    expect((await server.call('/v1/stock')).status).toBe(404)
    expect(JSON.stringify((await server.call('/openapi.json')).body)).toContain('Deposits were in euros')
    expect((await server.kill('SIGTERM')).stdout).toContain('consumers of')

    const parked = await evenkeel(['parked', ...flags({ ...store, app }), '--json'])
    expect(JSON.parse(parked.stdout)).toMatchObject([{ consumer: 'balances', key: 'w', reason: 'gap' }])
    for (const command of [['status'], ['serve', '--port', '0']]) {
      const refused = await evenkeel([...command, ...flags(store)])
      expect(refused).toMatchObject({
        code: 1,
        stderr: expect.stringMatching(/consumers balances\. Name that app with --app/),
      })
    }
  })
})

test('an app may be compiled CommonJS, hold a timer and add its routes late, and share a store that it names', {
  tags: 'slow',
}, async () => {
  const file = scratchFile(
    `const wallets = require(${JSON.stringify(app)})
     setInterval(() => {}, 1000)
     Object.defineProperty(exports, '__esModule', { value: true })
     exports.default = wallets.default
     exports.routes = async (api) => { await new Promise((go) => setTimeout(go, 100)); api.get('/late', () => [1]) }`,
    'app.cjs',
  )
  const store = await embeddedStore()
  await evenkeel(['migrate', ...flags(store)])
  const server = await serve({ ...store, app: file })
  expect((await server.call('/v1/late')).body).toEqual([1])
  expect((await server.kill('SIGTERM')).code).toBe(0)
  expect(await evenkeel(['parked', ...flags(store)])).toMatchObject({
    code: 0,
    stderr: expect.stringContaining('other consumers: balances'),
  })
})

test.each([
  ['is missing', () => 'no-such-app.js', /There is no app at/],
  ['exports no app', () => scratchFile('export const app = 1', 'app.mjs'), /export default defineApp/],
  ['throws', () => scratchFile('\nnull.boom', 'app.mjs'), /cannot be loaded.*app\.mjs:2/s],
  [
    'imports what is not installed',
    () => scratchFile("import 'no-such-package'", 'app.mjs'),
    /no-such-package/,
  ],
])('an app file that %s is named', async (_, file, message) => {
  expect(await evenkeel(['serve', '--port', '0', '--app', file()])).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(message),
  })
})

describePostgres("On a user's own pool", () => {
  test('the Drizzle example writes to a table in public, in order and once', async () => {
    const { database } = await postgresStore()
    for (const _ of [1, 2]) {
      const result = await node([`${ROOT}examples/own-process.js`], {
        env: { DATABASE_URL: database, FORCE_COLOR: '0' },
      }).exited
      expect(result).toEqual({ code: 0, stdout: "[ { id: 'P1', status: 'delivered' } ]\n", stderr: '' })
    }
    expect(await query(database, 'select * from public.example_parcels')).toEqual([
      { id: 'P1', status: 'delivered' },
    ])
  })

  test('one connection is enough, its type parsers do no harm, and it is left open and as it was', async () => {
    const { database } = await postgresStore()
    const parsers = { [pg.types.builtins.INT8]: Number, [pg.types.builtins.TIMESTAMPTZ]: String }
    const types = { getTypeParser: (oid) => parsers[oid] ?? pg.types.getTypeParser(oid) }
    const pool = new pg.Pool({ connectionString: database, max: 1, types })
    onTestFinished(() => pool.end())
    const settings = async () =>
      (await pool.query("select name, setting from pg_settings where source = 'session'")).rows

    const engine = await start(versionedApp({ firstVersion: 'any' }), { pool })
    for (const n of [1, 3, 2])
      await send(engine, version(String(2n ** 60n + BigInt(n)), 'a', { data: { n } }))
    expect(await seen(engine)).toEqual([1, 2, 3])
    await engine.stop()
    expect(await settings()).toEqual([])
  })

  test('anything but a pool is refused', async () => {
    await expect(start(notesApp(), { pool: new pg.Client() })).rejects.toThrow(/must be a Pool/)
  })
})

test("a query builder's writes roll back with their event, and it cannot end the transaction", async () => {
  const table = pgTable('seen', { key: text(), n: integer() })
  const engine = await start(
    notesApp(undefined, {
      retry: { attempts: 1 },
      async handle({ key, data: { n } }, { client }) {
        const db = drizzle({ client })
        await db.insert(table).values({ key, n })
        if (n === 1)
          await db
            .update(table)
            .set({ n: 2 ** 40 })
            .where(eq(table.key, key))
        if (n === 2) await db.transaction(async () => {})
      },
    }),
    await anyStore(),
  )
  await send(engine, ...range(4).map((n) => note(n, `k${n}`)))
  expect((await seen(engine)).sort()).toEqual([0, 3])
  expect((await engine.parked.list()).map(({ error }) => error)).toEqual([
    expect.stringContaining('out of range'),
    expect.stringContaining('engine begins and ends'),
  ])
})

test('a server that fails, and then cannot stop in time, still names the cause', {
  tags: 'slow',
}, async () => {
  const file = scratchFile(
    `module.exports = {
       __esModule: true,
       default: require(${JSON.stringify(app)}).default,
       routes: (api) => api.addHook('onClose', () => new Promise(() => setInterval(() => {}, 1000))),
     }`,
    'app.cjs',
  )
  const { port } = new URL((await httpReceiver()).url)
  const ended = await evenkeel(['serve', '--port', port, ...flags({ ...(await anyStore()), app: file })])
  expect(ended).toMatchObject({ code: 1, stderr: expect.stringMatching(/^error: .*in use/m) })
})
