import { describe, expect, test } from 'vitest'
import { Meter } from '#dist/engine/replay/meter'
import { admin, createTopic, produce } from '../support/kafka.js'
import {
  caughtUp,
  decide,
  note,
  notesApp,
  notesStream,
  ONCE,
  range,
  seen,
  send,
  sorted,
  version,
} from '../support/notes-app.mjs'
import { drained } from '../support/receivers.js'
import { expectCleanAudit, replay, rollBack, steer, traffic } from '../support/replays.js'
import { anyStore, describeKafka, describeStores, kafkaStore, start } from '../support/stores.js'
import { sumsApp, totals } from '../support/sums-app.mjs'

describeStores('a replay', (newStore) => {
  test('shows no difference after gaps, skips, discards, resets and failures, and the audit accounts for them all', async () => {
    const told = []
    const failing = new Set(['retried-2', 'discarded-2', 'stuck-2'])
    function worth({ id, data }) {
      if (failing.has(id)) throw new Error('Not now')
      return data.n
    }
    const streams = [notesStream({ ordering: 'version' })]
    const engine = await start(
      sumsApp({ worth, tell: (n) => told.push(n), streams, ...ONCE }),
      await newStore(),
    )
    const of = (key, ...versions) => versions.map((v) => version(v, key))
    await send(
      engine,
      ...of('late', 3, 2),
      ...of('skipped', 1, 4),
      ...of('waiting', 1, 3),
      ...of('reset', 1, 2),
    )
    await send(engine, ...['retried', 'discarded', 'stuck'].flatMap((key) => of(key, 1, 2, 3)))
    await send(engine, ...of('late', 1, 2), version(4, 'late', { data: { n: 4, refuse: 'no' } }))
    await send(
      engine,
      version(1, 'late', { data: { n: 99 } }),
      version(1, 'reset', { id: 'anew', data: { n: 7 } }),
    )
    failing.delete('retried-2')
    await decide(engine, 'retry', 'retried')
    await decide(engine, 'discard', 'discarded')
    await decide(engine, 'skip', 'skipped')
    await decide(engine, 'accept-reset', 'reset')
    await send(engine, version(2, 'skipped'))
    await drained(engine)
    failing.clear()

    const before = [...told]
    const done = await replay(engine, 'check')
    expect(done).toMatchObject({
      state: 'ready',
      events: 16,
      total: 16,
      differences: 0,
      blocked: { tell: 15 },
      effectsBlocked: 15,
      otherOutcomes: 0,
    })
    const expected = { late: 6, skipped: 5, waiting: 1, reset: 10, retried: 6, discarded: 4, stuck: 1 }
    expect(await totals(engine, `${done.schema}.sums`)).toEqual(expected)
    expect(await engine.effects.list()).toEqual([])
    expect(told).toEqual(before)
    expect(await engine.audit()).toMatchObject({
      ok: true,
      consumers: [
        {
          taken: 23,
          applied: 15,
          refused: 1,
          repeats: 1,
          conflicts: 1,
          stale: 1,
          discarded: 1,
          parked: 3,
          mismatches: [],
        },
      ],
    })
  })

  test('shows exactly the rows that a bug left wrong; promotion and rollback under traffic lose and double nothing', async () => {
    const store = await newStore()
    const told = []
    const tell = (n) => told.push(n)
    const keyOf = (n) => `k${n % 8}`
    const buggy = await start(
      sumsApp({ tell, worth: ({ data: { n } }) => (n === 10 || n === 13 ? 0 : n) }),
      store,
    )
    await send(buggy, ...range(40).map((n) => note(n, keyOf(n))))
    await buggy.stop()

    const engine = await start(sumsApp({ tell }), store)
    const live = traffic((count) => engine.publish([note(40 + count, keyOf(count))]))
    await live.more(20)
    const fix = await replay(engine, 'fix')
    expect(fix).toMatchObject({
      state: 'ready',
      differences: 2,
      comparison: { tables: [{ table: 'sums', differences: 2 }], notes: [] },
    })
    const wrong = await engine.replays.differences(fix)
    expect(
      wrong.map(({ key, live, replay }) => [key, replay.total - live.total, replay.trail === live.trail]),
    ).toEqual([
      [{ key: 'k2' }, 10, true],
      [{ key: 'k5' }, 13, true],
    ])

    await live.more(20)
    expect(await steer(engine, 'promote', fix, { note: 'mends two' })).toMatchObject({
      state: 'live',
      promoted: { by: 'test', note: 'mends two' },
    })
    await live.more(20)
    expect(await rollBack(engine, 'notes')).toMatchObject({ name: 'original', state: 'live' })
    await live.more(20)
    expect(await steer(engine, 'catch-up', fix)).toMatchObject({ state: 'ready', differences: 2 })
    expect(await rollBack(engine, 'notes')).toMatchObject({ name: 'fix', state: 'live' })
    await live.more(20)
    const all = range(40 + (await live.stop()))
    await drained(engine)

    const rows = await engine.read(
      'notes',
      (sql) => sql`select key, total::int, trail from evenkeel_notes.sums order by key`,
    )
    expect(rows).toEqual(
      range(8).map((k) => {
        const own = all.filter((n) => n % 8 === k)
        return { key: `k${k}`, total: own.reduce((sum, n) => sum + n), trail: own.join(' ') }
      }),
    )
    expect(sorted(told)).toEqual(all)
    await expectCleanAudit(engine)

    await expect(steer(engine, 'drop', fix)).rejects.toThrow('is live')
    await steer(engine, 'drop', { consumer: 'notes', name: 'original' })
    await expect(totals(engine, 'evenkeel_notes__1.sums')).rejects.toThrow('does not exist')
    await expect(rollBack(engine, 'notes')).rejects.toThrow('have been dropped')
  })
})

describeKafka('on Kafka', () => {
  test("a replay needs none of the topic's records", async () => {
    const topic = await createTopic({ partitions: 1 })
    await produce(
      topic,
      range(20).map((n) => note(n, `k${n % 2}`)),
    )
    const engine = await start(
      sumsApp({ streams: [notesStream({ topic })], start: 'earliest' }),
      await kafkaStore(),
    )
    await caughtUp(engine)
    const [deleted] = await admin().deleteRecords({
      topics: [{ name: topic, partitions: [{ partition: 0, offset: 20n }] }],
    })
    expect(deleted.partitions).toMatchObject([{ lowWatermark: 20n }])

    const done = await replay(engine, 'later')
    expect(done).toMatchObject({ state: 'ready', events: 20, differences: 0 })
    expect(await totals(engine, `${done.schema}.sums`)).toEqual({ k0: 90, k1: 100 })
  })
})

describe('steering', () => {
  test('pauses in the middle of a batch, resumes at another rate, cancels, and goes on after a failure is mended', async () => {
    let bug = ''
    const worth = ({ data: { n } }) => (bug && n === 150 ? Promise.reject(new Error(bug)) : n)
    const engine = await start(sumsApp({ worth }), await anyStore())
    await send(engine, ...range(300).map((n) => note(n, `k${n % 3}`)))

    const slow = await engine.replays.start('notes', { into: 'slow', rate: 10 })
    await expect.poll(async () => (await engine.replays.get(slow)).events).toBeGreaterThan(1)
    expect(await engine.replays.get(slow)).toMatchObject({
      state: 'running',
      total: 300,
      secondsLeft: expect.any(Number),
    })
    await expect(steer(engine, 'promote', slow)).rejects.toThrow('is running, which promote is not for')
    await expect(replay(engine, 'slow', { keys: ['k1'] })).rejects.toThrow('with other keys')
    const paused = await steer(engine, 'pause', slow)
    const other = await engine.replays.start('notes', { into: 'other', rate: 10 })
    await expect.poll(async () => (await engine.replays.get(other)).events).toBeGreaterThan(2)
    expect(await steer(engine, 'cancel', other)).toMatchObject({ state: 'cancelled' })
    await expect(steer(engine, 'resume', other)).rejects.toThrow('is cancelled')
    await steer(engine, 'drop', other)
    expect(await engine.replays.list()).toMatchObject([
      { name: 'slow', state: 'paused', events: paused.events },
    ])

    bug = 'A new bug'
    expect(await steer(engine, 'resume', slow, { rate: null })).toMatchObject({
      state: 'failed',
      error: '"Noted" "note-150" from "/test" for "k0" failed: A new bug',
    })
    bug = 'Long'.padEnd(5000, '.')
    expect((await replay(engine, 'slow')).error).toMatch(/^"Noted" [^.]* failed: Long\.{900,1000}$/)
    bug = ''
    expect(await replay(engine, 'slow')).toMatchObject({
      state: 'ready',
      events: 300,
      effectsBlocked: 300,
      differences: 0,
      error: null,
    })
    await expect(replay(engine, 'slow')).rejects.toThrow('already has a replay named slow')
    for (const options of [{ rate: 0 }, { keys: [] }, { effects: 'send' }, { key: 'k1' }, { into: 'a b' }])
      await expect(replay(engine, 'bad', options)).rejects.toMatchObject({ code: 'invalid-option' })
  })

  test('outlasts a timeout or two, and fails only at an event that keeps timing out', async () => {
    let hangs = 0
    const hanging = ({ data }) => data.n === 2 && hangs-- > 0 && new Promise(() => {})
    const engine = await start(notesApp(hanging, { timeoutMs: 1000 }), await anyStore())
    await send(engine, ...range(4).map((n) => note(n)))

    hangs = 2
    const delayed = await replay(engine, 'delayed')
    expect(delayed).toMatchObject({ state: 'ready', events: 4, error: null })
    await steer(engine, 'promote', delayed)
    expect(await seen(engine)).toEqual(range(4))

    hangs = Infinity
    expect(await replay(engine, 'stuck')).toMatchObject({
      state: 'failed',
      error: '"Noted" "note-2" from "/test" for "a" failed: The handler took longer than 1000 ms.',
    })
  })

  test('a rate is never passed, and a stall is not followed by a burst', () => {
    const meter = new Meter(100, 0)
    expect(meter.stepLimit).toBe(10)
    expect([meter.admit(10, 0), meter.admit(10, 130), meter.admit(10, 450)]).toEqual([100, 70, 0])
    expect(meter.reading(300, 270, 500)).toEqual({ perSecond: 60, secondsLeft: 4.5 })
    expect(range(7).map(() => meter.admit(10, 60_000))).toEqual([0, 0, 0, 0, 0, 100, 200])
    expect(meter.reading(270, 400, 60_000).secondsLeft).toBeNull()
  })

  test('chosen keys are compared by the key column, and only effects that were never queued are sent', async () => {
    const told = []
    let changed = false
    function worth({ data: { n }, recorded }, { effect }) {
      expect(recorded).toEqual(changed ? { status: 'applied' } : undefined)
      if (changed && n < 4) effect('tell', `forgotten ${n}`, -n)
      return changed ? 1 : n
    }
    const engine = await start(
      sumsApp({ worth, tell: (n) => told.push(n), tables: { sums: { key: 'key' } } }),
      await anyStore(),
    )
    for (const n of range(9, 1)) await send(engine, note(n, `k${n % 3}`))
    changed = true
    const some = await replay(engine, 'some', { keys: ['k1', 'k2', 'none'], effects: 'unsent' })
    expect(some).toMatchObject({
      state: 'ready',
      events: 6,
      total: null,
      differences: 2,
      blocked: { tell: 6 },
      queued: { tell: 2 },
    })
    await drained(engine)
    expect(sorted(told)).toEqual([-2, -1, ...range(9, 1)])
    await expect(steer(engine, 'promote', some)).rejects.toThrow('only chosen keys')
  })

  test('rows without a primary key are compared as a bag, by value, and without the columns that are ignored', async () => {
    let changed = false
    const sql =
      'create table seen (turn serial, key text, n numeric, at timestamptz default clock_timestamp(), note json)'
    async function handle({ key, data: { n } }, { sql }) {
      for (const _ of range(changed && n === 2 ? 3 : changed && n === 3 ? 0 : 1))
        await sql`insert into seen (key, n, note) values (${key}, ${changed ? `${n}.00` : n}, '"\\u0000"')`
    }
    const migrations = [{ number: 1, name: 'seen', olderCode: 'incompatible', sql }]
    const engine = await start(
      notesApp(undefined, { handle, migrations, tables: { seen: { ignore: ['turn', 'at'] } } }),
      await anyStore(),
    )
    await send(engine, note(1), note(2), note(3), note(4, 'b'))
    changed = true
    const sides = async (done) =>
      (await engine.replays.differences(done)).map(({ live, replay }) => [live?.n, replay?.n])
    expect(await sides(await replay(engine, 'all'))).toEqual([
      [undefined, '2'],
      [undefined, '2'],
      ['3', undefined],
    ])
    const some = await replay(engine, 'some', { keys: ['a'] })
    expect(some).toMatchObject({
      differences: 2,
      comparison: { notes: [expect.stringContaining('no key column')] },
    })
  })
})
