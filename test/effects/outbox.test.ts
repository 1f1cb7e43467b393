import { randomUUID } from 'node:crypto'
import { DeliveryError, defineApp } from 'evenkeel'
import pg from 'pg'
import { describe, expect, test } from 'vitest'
import { query } from '../../scripts/postgres.js'
import { note, notesApp, ONCE, range, seen, send, sorted } from '../support/notes-app.mjs'
import { drained } from '../support/receivers.js'
import { anyStore, describePostgres, describeStores, gate, postgresStore, start } from '../support/stores.js'

const QUICK = { firstPauseMs: 5, longestPauseMs: 20 }
const tell = ({ data }, { effect }) => effect('tell', data.business ?? `n${data.n}`, data)
const states = async (engine, filter) =>
  (await engine.effects.list(filter)).map(({ businessKey, state }) => `${businessKey} ${state}`)

describeStores('the outbox', (newStore) => {
  test('delivers only what committed, each business key once, and in order for each key through failures', async () => {
    const got = []
    const tries = new Map()
    const deliver = ({ n }, { key, idempotencyKey, attempt }) => {
      tries.set(n, [...(tries.get(n) ?? []), idempotencyKey])
      if (n % 7 === 0 && attempt < 3) throw new Error('Not now')
      got.push({ key, n })
    }
    const handle = (event, context) => {
      tell(event, context)
      if (event.key === 'broken') throw new Error('After declaring')
    }
    const engine = await start(
      notesApp(handle, { ...ONCE, effects: { tell: { deliver, retry: QUICK } } }),
      await newStore(),
    )
    const notes = range(90).map((n) => note(n, `k${n % 3}`))
    await send(engine, ...notes, note(100, 'broken'), ...notes)
    await drained(engine)
    await send(engine, note(101, 'k0', { data: { n: 101, business: 'n3' } }))
    await drained(engine)

    for (const k of range(3))
      expect(got.filter(({ key }) => key === `k${k}`).map(({ n }) => n)).toEqual(
        range(30).map((i) => 3 * i + k),
      )
    expect(got).toHaveLength(90)
    expect(tries.get(7)).toEqual(Array(3).fill(tries.get(7)[0]))
    expect(new Set([...tries.values()].flat()).size).toBe(90)
    expect((await engine.status()).effects).toEqual([
      { name: 'tell', waiting: 0, failed: 0, cancelled: 0, delivered: 90 },
    ])
  })

  test('a failed effect holds up only its own name and key, is announced, and waits for retry or cancel', async () => {
    const got = []
    const alerts = []
    let mended = false
    const effects = {
      tell: {
        retry: { ...QUICK, attempts: 2 },
        deliver({ n }) {
          if (n === 1 && !mended) throw new Error('Down\0')
          if (n === 2) throw new DeliveryError('Never', { final: true })
          got.push(n)
        },
      },
      other: ({ n }) => got.push(-n),
    }
    const both = (event, context) => {
      tell(event, context)
      context.effect('other', `n${event.data.n}`, event.data)
    }
    const engine = await start(
      notesApp(both, { effects, onAlert: (alert) => alerts.push(alert) }),
      await newStore(),
    )
    await send(engine, note(1), note(2), note(3), note(4, 'b'))
    await expect.poll(() => states(engine)).toEqual(['n1 failed', 'n2 behind', 'n3 behind'])
    expect(sorted(got)).toEqual([-4, -3, -2, -1, 4])
    expect(await engine.effects.list({ state: 'failed' })).toMatchObject([
      { attempts: 2, error: 'Down\uFFFD', consumer: 'notes', payload: '{"n":1}' },
    ])
    const alert = { consumer: 'notes', kind: 'effect-failed', subject: 'tell', count: 1 }
    expect(await engine.status()).toMatchObject({ lag: 0, alerts: [alert] })
    await expect.poll(() => alerts).toMatchObject([alert])

    mended = true
    expect(await engine.effects.retry({ all: true })).toBe(1)
    await expect.poll(() => states(engine)).toEqual(['n2 failed', 'n3 behind'])
    const [{ number, attempts }] = await engine.effects.list()
    expect(attempts).toBe(1)
    expect(await engine.effects.cancel({ numbers: [number], by: 'operator', note: 'no use' })).toBe(1)
    await drained(engine)
    expect(got.filter((n) => n > 0)).toEqual([4, 1, 3])
    expect(await engine.effects.list({ state: 'cancelled' })).toMatchObject([
      { businessKey: 'n2', cancelled: { by: 'operator', note: 'no use' } },
    ])
    expect((await engine.status()).alerts).toEqual([])
  })
})

describe('an effect', () => {
  test('that hangs is timed out and aborted, and holds up neither the consumer nor other effects', async () => {
    const signals = []
    const got = []
    const effects = {
      tell: {
        concurrency: 2,
        timeoutMs: 200,
        deliver: (_, { signal }) => new Promise(() => signals.push(signal)),
      },
      stuck: { concurrency: 3, timeoutMs: 600_000, deliver: () => released.opened },
      other: ({ n }) => got.push(n),
    }
    const released = gate()
    const all = ({ data }, { effect }) =>
      Object.keys(effects).forEach((name) => void effect(name, `n${data.n}`, data))
    const engine = await start(notesApp(all, { effects }), await anyStore())
    await send(engine, ...range(50).map((n) => note(n, `k${n}`)))
    await expect.poll(() => got.length).toBe(50)
    expect(await seen(engine)).toHaveLength(50)
    expect(await states(engine, { name: 'stuck', state: 'sending' })).toHaveLength(3)
    expect(await engine.effects.cancel({ all: true, name: 'stuck', by: 'operator' })).toBe(47)
    released.open()

    await expect.poll(() => signals[0]?.aborted).toBe(true)
    await expect
      .poll(async () => (await engine.effects.list({ name: 'tell' })).map(({ error }) => error))
      .toContain('The delivery took longer than 200 ms.')
  })

  test('that is due later keeps no other waiting, and one that is declared wrongly fails its event', async () => {
    const got = []
    const mistakes = {
      name: ({ effect }) => effect('tel', 'x'),
      key: ({ effect }) => effect('tell', undefined),
      payload: ({ effect }) => effect('tell', 'x', { total: Number.NaN }),
      size: ({ effect }) => effect('tell', 'x', 'x'.repeat(600_000)),
      date: ({ effect }, event) => effect('tell', 'x', 1, { event, at: 'tomorrow' }),
      event: ({ effect }) => effect('tell', 'x', 1),
      invalid: ({ publish }, event) => publish('x', { type: 'Noted', subject: 'z', data: {} }, { event }),
    }
    function handleBatch(events, context) {
      for (const event of events) {
        const { n, inMs } = event.data
        mistakes[event.key]?.(context, event)
        context.effect('tell', `n${n}`, n, { event, at: inMs && new Date(Date.now() + inMs) })
      }
    }
    const app = notesApp(undefined, {
      ...ONCE,
      handle: undefined,
      handleBatch,
      effects: { tell: (n) => got.push(n) },
    })
    const engine = await start(app, await anyStore())
    const later = (n, inMs) => note(n, 'a', { data: { n, inMs } })
    await send(
      engine,
      later(1, 3600_000),
      later(2, 300),
      note(3),
      ...Object.keys(mistakes).map((key, i) => note(10 + i, key)),
    )
    await expect.poll(() => sorted(got)).toEqual([2, 3])
    await expect.poll(() => states(engine)).toEqual(['n1 pending'])
    expect(await engine.effects.retry({ all: true })).toBe(0)

    expect(Object.fromEntries((await engine.parked.list()).map(({ key, error }) => [key, error]))).toEqual({
      name: expect.stringContaining(`"tel" is not among the app's effects: tell`),
      key: expect.stringContaining('as its business key'),
      payload: expect.stringContaining('total is NaN'),
      size: expect.stringContaining('512 KiB'),
      date: expect.stringContaining('needs a Date'),
      event: expect.stringContaining('must name the event behind it'),
      invalid: expect.stringContaining('data.n'),
    })
    await expect(engine.effects.cancel({ all: true, nam: 'x', by: 'operator' })).rejects.toThrow(
      'unknown option nam',
    )
    await expect(engine.effects.cancel({ by: 'operator' })).rejects.toThrow('either numbers')
    expect(() => defineApp({ consumers: app.consumers, effects: { tell: undefined } })).toThrow(
      'must be a function',
    )
  })
})

describePostgres('several processes', () => {
  test('share the effects, with one under way for a key at a time and none left behind', async () => {
    const store = await postgresStore()
    const got = new Map(range(12).map((k) => [`k${k}`, []]))
    const busy = new Set()
    const senders = new Set()
    const engines = []
    for (const sender of range(3)) {
      async function deliver({ n }, { key }) {
        got.get(key).push(busy.has(key) ? 'overlap' : n)
        busy.add(key)
        senders.add(sender)
        await new Promise((resolve) => setTimeout(resolve, n % 3))
        busy.delete(key)
      }
      engines.push(await start(notesApp(tell, { effects: { tell: { deliver, concurrency: 3 } } }), store))
    }
    for (const round of range(60))
      await engines[round % 3].publish(range(12).map((k) => note(12 * round + k, `k${k}`)))
    await drained(engines[0])
    for (const k of range(12)) expect(got.get(`k${k}`)).toEqual(range(60).map((round) => 12 * round + k))
    expect(senders.size).toBeGreaterThan(1)
  })

  test('queue an effect that they cannot deliver only once another has been started that can', async () => {
    const store = await postgresStore()
    const app = notesApp(tell, { effects: { tell: null } })
    const got = []
    const plain = await start(app, store)
    await send(plain, note(1))
    expect(await states(plain)).toEqual([])

    const sender = await start(app, { ...store, consume: false, effects: { tell: ({ n }) => got.push(n) } })
    await send(plain, note(2))
    await query(store.database, 'update evenkeel.effects set since_micros = since_micros - 301e6')
    expect((await plain.status()).alerts).toMatchObject([
      { kind: 'effect-late', message: expect.stringContaining('has not been tried') },
    ])
    await plain.effects.switchOff('tell')
    await send(plain, note(3))
    await sender.consume()
    await drained(sender)
    expect(got).toEqual([2])
    await expect(start(app, { ...store, effects: { tel() {} } })).rejects.toThrow('no effect named tel')
  })

  test('announce late effects once between them, and again when others are late afterwards', {
    tags: 'slow',
  }, async () => {
    const store = await postgresStore()
    const pages = []
    const app = notesApp(tell, {
      effects: { tell: null, page: (alert) => pages.push(alert) },
      onAlert: (alert, { effect }) => effect('page', randomUUID(), alert),
    })
    await start(app, { ...store, consume: false, effects: { tell() {} } })
    const [engine] = [await start(app, store), await start(app, store)]
    const conditions = () => query(store.database, 'select from evenkeel.conditions')

    for (const n of [1, 2]) {
      await send(engine, note(n))
      await query(store.database, 'update evenkeel.effects set since_micros = since_micros - 301e6')
      await expect.poll(() => pages.length).toBe(n)
      // A process looks as it starts.
      await (await start(app, store)).stop()
      await engine.effects.cancel({ name: 'tell', all: true, by: 'test' })
      await expect.poll(conditions).toEqual([])
      await drained(engine)
    }
    expect(pages).toEqual(
      [1, 2].map((n) => ({
        consumer: 'notes',
        kind: 'effect-late',
        subject: 'tell',
        message: expect.stringContaining(`"n${n}", which has not been tried`),
      })),
    )
  })

  test("announce a producer's late event once, whatever their consumers, and never an alert's own effect", async () => {
    const store = await postgresStore()
    const told = []
    const [a, b] = ['a', 'b'].map((name) => notesApp(undefined, { name }).consumers[0])
    const appOf = (...consumers) => defineApp({ consumers, onAlert: ({ subject }) => told.push(subject) })
    await start(appOf(a, b), { ...store, consume: false })
    await query(
      store.database,
      `insert into evenkeel.effects (id, since_micros, due_micros, consumer_id, name, key, business_key, payload) values
       (gen_random_uuid(), 0, 9e15, 0, 'publish:notes', 'k', 'n', '1'),
       (gen_random_uuid(), 0, 9e15, 1, 'page', null, 'n', '1'),
       (gen_random_uuid(), 0, 9e15, 2, 'unheard-of', 'k', 'n', '1')`,
    )
    const untold = () =>
      query(store.database, 'select from evenkeel.conditions where alert_micros is not null')
    for (const app of [appOf(b), appOf(a, b), appOf(b)]) {
      await (await start(app, store)).stop()
      const engine = await start(app, store)
      await expect.poll(untold).toEqual([])
      await engine.stop()
    }
    expect(told.sort()).toEqual(['publish:notes', 'unheard-of'])
  })
})

describePostgres("a dead endpoint's backlog", () => {
  test.each([
    ['one key', "'hot'", 'behind', true],
    ['many keys', 'n', 'pending', true],
    ['many keys, unknown to the statistics,', 'n', 'pending', false],
  ])('of %s is not read by the rounds that deliver others', async (_, key, state, analysed) => {
    const store = await postgresStore()
    await start(notesApp(), { ...store, consume: false })
    const fill = (count, state) => `
      insert into evenkeel.effects (id, since_micros, due_micros, consumer_id, lane, state, name, key, business_key, payload)
      select gen_random_uuid(), 0, ${state === 'pending' ? 9e15 : null}, 1, md5(${key}::text)::uuid, '${state}', 'dead', ${key}, n, '1'
      from generate_series(1, ${count}) n`
    for (const statement of [
      'alter table evenkeel.effects set (autovacuum_enabled = off)',
      fill(300, 'cancelled'),
      'vacuum analyze evenkeel.effects',
      fill(50_000, state),
      analysed ? 'analyze evenkeel.effects' : '',
    ])
      await query(store.database, statement)
    const pool = new pg.Pool({ connectionString: store.database })
    const got = []
    function deliver({ n }, { attempt }) {
      if (attempt === 1) throw new Error('Not yet')
      got.push(n)
    }
    const effects = { tell: { deliver, retry: QUICK }, dead() {} }
    const engine = await start(notesApp(tell, { effects }), { pool })
    await send(engine, ...range(60).map((n) => note(n, `k${n % 20}`)))
    await expect.poll(() => got.length).toBe(60)
    await engine.stop()
    // A connection hands in its statistics as it ends.
    await pool.end()
    const read = async () =>
      (
        await query(
          store.database,
          "select n_tup_del::int, (seq_tup_read + idx_tup_fetch)::int as rows from pg_stat_user_tables where relname = 'effects'",
        )
      )[0]
    await expect.poll(read).toMatchObject({ n_tup_del: 60 })
    expect((await read()).rows).toBeLessThan(10_000)
  })
})
