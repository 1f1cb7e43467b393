import { defineApp, defineConsumer, refuse } from 'evenkeel'
import pg from 'pg'
import { expect, onTestFinished, test } from 'vitest'
import { query } from '../../scripts/postgres.js'
import {
  decide,
  migrations,
  note,
  notes,
  notesApp,
  ONCE,
  outcome,
  range,
  seen,
  send,
  version,
  versionedApp,
} from '../support/notes-app.mjs'
import { stallingProxy } from '../support/proxy.js'
import { describeIn, describePostgres, gate, postgresStore, postgresUrl, start } from '../support/stores.js'

/** The same handler in both forms. `after` is called for each event once it is written. */
const forms = {
  handle: (after, overrides) => notesApp(after, overrides),
  handleBatch: (after, overrides) =>
    notesApp(undefined, {
      handle: undefined,
      async handleBatch(events, context) {
        await context.sql`
          insert into seen (key, n)
          select * from unnest(${events.map(({ key }) => key)}::text[], ${events.map(({ data }) => data.n)}::int[])`
        for (const event of events) await after(event, context)
      },
      ...overrides,
    }),
}

const deferred = [
  {
    ...migrations[0],
    sql: `${migrations[0].sql}; create table once (n int unique deferrable initially deferred)`,
  },
]
const faults = {
  throws: () => Promise.reject(new Error('no such account')),
  hangs: () => new Promise(() => {}),
  'fails only at commit': ({ sql }) => sql`insert into once values (1), (1)`,
}

describeIn('postgresql', 'A failing handler', (newStore) => {
  const cases = Object.keys(forms).flatMap((form) => Object.keys(faults).map((fault) => [form, fault]))
  test.each(cases)('O3: parks one key and no other, when %s %s', async (form, fault) => {
    const app = forms[form](({ data }, context) => data.n === 8 && faults[fault](context), {
      ...ONCE,
      streams: [{ ...notes, partitions: 1 }],
      migrations: deferred,
      timeoutMs: 500,
    })
    const engine = await start(app, await newStore())
    const keyOf = (n) => `k${n % 4}`
    const results = await send(engine, ...range(40).map((n) => note(n, keyOf(n))))

    const stuck = (n) => n % 4 === 0 && n >= 8
    expect(results).toEqual(range(40).map((n) => (stuck(n) ? 'parked:failed' : 'applied')))
    for (const key of range(4).map(keyOf))
      expect(await seen(engine, key)).toEqual(range(40).filter((n) => keyOf(n) === key && !stuck(n)))
    expect(await engine.parked.list()).toMatchObject([
      { key: 'k0', reason: 'failed', waiting: 8, attempts: 1, retryAt: null, head: { id: 'note-8' } },
    ])
    expect(await engine.status()).toMatchObject({ lag: 0, parked: 1, consumers: [{ applied: 32 }] })
  })

  test.each(Object.keys(forms))('in %s leaves every sound key applied when many fail', async (form) => {
    const app = forms[form](({ data }) => data.n % 3 === 0 && faults.throws(), ONCE)
    const engine = await start(app, await newStore())
    await send(engine, ...range(900).map((n) => note(n, `k${n}`)))
    expect((await seen(engine)).toSorted((a, b) => a - b)).toEqual(range(900).filter((n) => n % 3 !== 0))
    expect((await engine.status()).consumers[0].parked).toEqual({
      gap: 0,
      reset: 0,
      failed: 300,
      throttled: 0,
    })
  })

  test('is narrowed down when a failure at commit is among events that free each other', async () => {
    const app = versionedApp(
      {},
      ({ data }, context) => data.n === 3 && faults['fails only at commit'](context),
      { ...ONCE, migrations: deferred },
    )
    const engine = await start(app, await newStore())
    await send(engine, version(1), version(3))
    expect(await send(engine, version(2), version(3))).toEqual(['applied', 'parked:failed'])
  })

  test('O2: is retried with growing pauses, and the fifty events behind it then apply in order', async () => {
    let failures = 0
    const app = notesApp(({ data }) => data.n === 0 && failures++ < 3 && faults.throws(), {
      retry: { firstPauseMs: 20 },
    })
    const warnings = []
    const logger = { info() {}, error() {}, warn: (fields) => warnings.push(fields) }
    const engine = await start(app, { ...(await newStore()), logger })
    await engine.publish(range(25).map((n) => note(n)))
    await engine.publish(range(26, 25).map((n) => note(n)))
    await expect.poll(() => seen(engine)).toEqual(range(51))
    expect(warnings).toMatchObject(
      [1, 2, 3].map((attempts) => ({
        key: 'a',
        attempts,
        error: { stack: expect.stringContaining('failing-handlers') },
      })),
    )
    expect(await engine.status()).toMatchObject({ lag: 0, parked: 0, alerts: [] })
  })

  test('is left for an operator after its last attempt, across a restart, and loses nothing', async () => {
    let calls = 0
    const alerts = []
    const broken = notesApp(
      ({ data }) => {
        if (data.n === 1 && ++calls) throw new Error('no such account \0\ud800')
      },
      { retry: { attempts: 3, firstPauseMs: 1 }, onAlert: (alert) => alerts.push(alert) },
    )
    const store = await newStore()
    const first = await start(broken, store)
    await first.publish(range(4).map((n) => note(n)))
    const alert = {
      kind: 'failed',
      subject: 'a',
      count: 3,
      message: expect.stringMatching(/"note-1".*3 times: no such account/),
    }
    await expect.poll(() => alerts).toMatchObject([alert])
    expect(calls).toBe(3)
    await first.stop()

    const mended = await start(notesApp(), store)
    expect(await send(mended, note(4), note(1))).toEqual(['parked:failed', 'parked:failed'])
    expect((await mended.status()).alerts).toMatchObject([{ ...alert, count: 4 }])
    await decide(mended, 'retry')
    expect(await seen(mended)).toEqual(range(5))
    expect(await outcome(mended, note(1))).toBe('applied')
    expect(await mended.status()).toMatchObject({ lag: 0, parked: 0, alerts: [] })
  })

  test('gets fresh data again after a neighbour has rolled it back', async () => {
    const got = []
    const app = notesApp(({ data }) => {
      if (data.n === 2) throw new Error('no')
      got.push(data.list.pop())
    }, ONCE)
    const engine = await start(app, await newStore())
    await send(engine, note(1, 'a', { data: { n: 1, list: ['x'] } }), note(2))
    expect(got).toEqual(['x', 'x'])
  })

  test('cannot write later, into the part that follows its rollback', async () => {
    let kept = null
    const app = notesApp(
      async ({ key }, { sql }) => {
        if (key === 'a') {
          kept = sql
          throw new Error('no')
        }
        await expect(kept`insert into seen (n) values (9)`).rejects.toMatchObject({
          code: 'transaction-misused',
        })
      },
      { ...ONCE, streams: [{ ...notes, partitions: 1 }] },
    )
    const engine = await start(app, await newStore())
    await send(engine, note(1), note(2, 'b'))
    expect(await seen(engine)).toEqual([2])
  })

  test('cannot write through the sql of a transaction that has ended', async () => {
    const kept = []
    const engine = await start(
      notesApp((_, { sql }) => kept.push(sql)),
      await newStore(),
    )
    await engine.publish([note(1)], { waitMs: 60_000 })
    await expect(kept[0]`insert into seen (n) values (2)`).rejects.toMatchObject({
      code: 'transaction-misused',
    })
    expect(await seen(engine)).toEqual([1])
  })

  test.each([
    ['too many outcomes', () => [undefined, refuse('no'), undefined]],
    ['promises', (events) => events.map(async () => refuse('no'))],
  ])('is what handleBatch counts as when it returns %s', async (_, handleBatch) => {
    const consumer = defineConsumer({
      name: 'notes',
      streams: [notes],
      handleBatch,
    })
    const engine = await start(defineApp({ consumers: [consumer] }), await newStore())
    expect(await send(engine, note(1), note(2))).toEqual(['parked:failed', 'parked:failed'])
    expect((await engine.parked.list())[0].error).toMatch(/one outcome for each event/)
  })

  test('is not blamed for a full disk', async () => {
    let full = 3
    const diskFull = "do $$ begin raise 'no space left' using errcode = '53100'; end $$"
    const engine = await start(
      notesApp((_, { sql }) => full-- > 0 && sql.query(diskFull), ONCE),
      await newStore(),
    )
    expect(await send(engine, note(1))).toEqual(['applied'])
    expect(await seen(engine)).toEqual([1])
  })
})

describePostgres('A failing handler, with connections to spare', () => {
  test('holds up neither the log nor its own key’s intake while its retry hangs', async () => {
    const [retrying, release] = [gate(), gate()]
    let calls = 0
    const app = notesApp(
      async ({ data }) => {
        if (data.n !== 1) return
        if (calls++ === 0) throw new Error('once')
        retrying.open()
        await release.opened
      },
      { streams: [{ ...notes, partitions: 1 }], retry: { firstPauseMs: 1 }, timeoutMs: 100_000 },
    )
    const engine = await start(app, await postgresStore())
    await engine.publish([note(1)])
    await retrying.opened
    expect(await send(engine, note(2), note(3, 'b'))).toEqual(['parked:failed', 'applied'])
    release.open()
    await expect.poll(() => seen(engine, 'a')).toEqual([1, 2])
  })

  test('is not blamed for a database that stops answering for longer than its timeout', async () => {
    const proxy = await stallingProxy((await postgresStore()).database)
    const logger = { info() {}, warn() {}, error: () => proxy.stall(false) }
    // The stall ends once it is noticed, or else before a new connection would time out and hide the blame.
    const timer = setTimeout(() => proxy.stall(false), 9000)
    onTestFinished(() => clearTimeout(timer))
    let calls = 0
    const app = notesApp(
      (_, { sql }) => {
        if (calls++ === 0) proxy.stall(true)
        return sql`select`
      },
      { ...ONCE, timeoutMs: 300 },
    )
    const engine = await start(app, { database: proxy.database, logger })
    expect(await send(engine, note(1))).toEqual(['applied'])
    expect(await seen(engine)).toEqual([1])
  })

  test('is blamed for a runaway statement while the pool has no connection free', async () => {
    const pool = new pg.Pool({ connectionString: (await postgresStore()).database, max: 1 })
    onTestFinished(() => pool.end())
    let calls = 0
    const app = notesApp(
      (_, { sql }) => {
        // The pool's owner is next in line, and needs a lock that the statement holds.
        if (calls++ === 0) void pool.query('select pg_advisory_xact_lock(7), pg_sleep(3.5)')
        return sql`select pg_advisory_xact_lock(7), pg_sleep(50)`
      },
      { ...ONCE, timeoutMs: 800 },
    )
    const engine = await start(app, { pool })
    expect(await send(engine, note(1))).toEqual(['parked:failed'])
    expect(calls).toBe(1)
  })

  test('is blamed for a runaway statement while no new connection can be made', async () => {
    const { database } = await postgresStore()
    const pool = new pg.Pool({ connectionString: database, idleTimeoutMillis: 0 })
    onTestFinished(() => pool.end())
    await Promise.all(range(10).map(() => pool.query('select')))
    let calls = 0
    const app = notesApp((_, { sql }) => sql`select pg_sleep(50), ${calls++}::int`, {
      ...ONCE,
      timeoutMs: 800,
    })
    const engine = await start(app, { pool })
    await query(postgresUrl, `alter database ${new URL(database).pathname.slice(1)} allow_connections false`)
    await engine.publish([note(1)])
    await expect.poll(() => outcome(engine, note(1))).toBe('parked:failed')
    expect(calls).toBe(1)
  })

  test('is not blamed for a connection that goes silent while the server answers others', async () => {
    const proxy = await stallingProxy((await postgresStore()).database)
    const pool = new pg.Pool({ connectionString: proxy.database, max: 1 })
    onTestFinished(() => pool.end())
    let calls = 0
    const app = notesApp(
      (_, { sql }) => {
        if (calls++ === 0) proxy.silence()
        return sql`select`
      },
      { ...ONCE, timeoutMs: 800 },
    )
    const engine = await start(app, { pool })
    expect(await send(engine, note(1))).toEqual(['applied'])
    expect(await seen(engine)).toEqual([1])
  })

  test("is not blamed for a lock timeout in the engine's own statements", async () => {
    const { database } = await postgresStore()
    await query(database, `alter database ${new URL(database).pathname.slice(1)} set lock_timeout = 100`)
    const holder = new pg.Client(database)
    await holder.connect()
    const logger = { info() {}, warn() {}, error: () => holder.end() }
    const engine = await start(notesApp(undefined, ONCE), { database, logger })
    await holder.query('begin; select from evenkeel.consumers for update')
    expect(await send(engine, note(1))).toEqual(['applied'])
  })

  test('is not blamed for losing its connection', async () => {
    const store = await postgresStore()
    let cuts = 2
    const app = notesApp(async (_, { sql }) => {
      if (cuts-- <= 0) return
      const [{ pid }] = await sql`select pg_backend_pid() as pid`
      await query(store.database, `select pg_terminate_backend(${pid}, 10000)`)
      await sql`select`
    }, ONCE)
    const engine = await start(app, store)
    expect(await send(engine, note(1))).toEqual(['applied'])
    expect(await seen(engine)).toEqual([1])
  })
})
