import { defineApp, defineConsumer } from 'evenkeel'
import { expect, test } from 'vitest'
import { z } from 'zod'
import {
  caughtUp,
  decide,
  note,
  notesApp,
  notesStream,
  outcome,
  range,
  seen,
  send,
  version,
  versionedApp,
} from '../support/notes-app.mjs'
import { notesWorker } from '../support/processes.js'
import { describePostgres, describeStores, gate, postgresStore, start } from '../support/stores.js'

const spans = async (engine, key = 'a') =>
  (await engine.parked.show('notes', key))[0].versions.map(
    ({ state, epoch, from, to }) => `${state} ${epoch}.${from}-${to}`,
  )
const again = (v, n, more = {}) => version(v, 'a', { id: `again-${n}`, data: { n }, ...more })

describeStores('Ordering by version', (newStore) => {
  test('O1: a parked version takes its place when the others come in one batch', async () => {
    const engine = await start(versionedApp(), await newStore())
    expect(await send(engine, version(3), version(1, 'b'))).toEqual(['parked:gap', 'applied'])
    expect(await engine.parked.list()).toMatchObject([
      { consumer: 'notes', key: 'a', reason: 'gap', waiting: 1, missing: { epoch: 0, from: 1, to: 2 } },
    ])
    expect(await engine.status()).toMatchObject({ lag: 0, parked: 1, alerts: [] })

    await send(engine, ...[1, 2, 4, 5].map((v) => version(v)))
    expect(await seen(engine, 'a')).toEqual([1, 2, 3, 4, 5])
    expect(await outcome(engine, version(3))).toBe('applied')
    expect(await engine.parked.list()).toEqual([])
    const journal = await engine.journal(engine.app.consumers[0], { key: 'a' })
    expect(
      journal.flatMap(({ entries }) => entries.map(({ record }) => JSON.parse(record.value).data.n)),
    ).toEqual(range(5, 1))
  })

  test('thousands of versions in reverse apply in order, and new ones wait their turn', async () => {
    const engine = await start(versionedApp(), await newStore())
    await send(
      engine,
      ...range(2000, 2)
        .reverse()
        .map((v) => version(v)),
    )
    expect(await seen(engine)).toEqual([])
    const results = await send(
      engine,
      version(1),
      version(2002),
      version(1, 'a', { id: 'e1', aggregateepoch: 1 }),
    )
    expect(results).toEqual(['applied', 'applied', 'applied'])
    expect(await seen(engine)).toEqual([...range(2002, 1), 1])
  })

  test('kill -9 while parked versions are being released loses and doubles nothing', async () => {
    const store = await newStore()
    const producer = await start(versionedApp(), { ...store, consume: false })
    await producer.publish([...range(499, 2), 1].map((v) => version(v)))
    await producer.stop()
    const worker = notesWorker({ ...store, versioned: true, hangAt: 300, leaseMs: 500 })
    await worker.printed(/hanging/)
    await worker.kill()

    const engine = await start(versionedApp(), { ...store, consume: false })
    expect(await engine.parked.list()).toMatchObject([{ key: 'a', reason: 'throttled' }])
    await engine.consume()
    await caughtUp(engine)
    expect(await seen(engine)).toEqual(range(500, 1))
  })

  test('the same content under a new id is stale, whether its version is applied or parked', async () => {
    const engine = await start(versionedApp(), await newStore())
    await send(engine, version(1), version(3))
    const copies = [version(1, 'a', { id: 'x' }), version(3, 'a', { id: 'y' }), version(3)]
    expect(await send(engine, ...copies)).toEqual([
      'stale:duplicate-version',
      'stale:duplicate-version',
      'parked:gap',
    ])
    await send(engine, version(2))
    expect(await seen(engine)).toEqual([1, 2, 3])
    expect(await engine.status()).toMatchObject({ alerts: [], consumers: [{ stale: 2, repeats: 1 }] })
  })

  test('a refused event uses up its version', async () => {
    const engine = await start(versionedApp(), await newStore())
    const refused = version(2, 'a', { data: { n: 2, refuse: 'no' } })
    expect(await send(engine, version(3), refused)).toEqual(['parked:gap', 'parked:gap'])
    await send(engine, version(1))
    expect([await seen(engine), await outcome(engine, refused)]).toEqual([[1, 3], 'refused:no'])
  })

  test('a higher epoch starts at 1, and what waited in the older one is stale, kept and alerted', async () => {
    const engine = await start(versionedApp(), await newStore())
    await send(engine, version(1), version(3), again(2, 12, { aggregateepoch: 1 }))
    expect(await spans(engine)).toEqual([
      'applied 0.1-1',
      'missing 0.2-2',
      'waiting 0.3-3',
      'missing 1.1-1',
      'waiting 1.2-2',
    ])

    expect(await send(engine, again(1, 11, { aggregateepoch: 1 }), version(2))).toEqual([
      'applied',
      'stale:passed-over',
    ])
    expect(await seen(engine)).toEqual([1, 11, 12])
    expect(await outcome(engine, version(3))).toBe('stale:passed-over')
    expect((await engine.setAside('stale')).map(({ event }) => JSON.parse(event))).toMatchObject([
      version(3),
      version(2),
    ])
    expect(await engine.status()).toMatchObject({ parked: 0, alerts: [{ kind: 'stale', count: 2 }] })
  })

  test('a version with other content parks the key with all that follows, until the reset is accepted', async () => {
    const engine = await start(versionedApp(), await newStore())
    await send(engine, version(1), version(2), version(3), version(6))
    const restarted = [again(2, 12), again(1, 11), again(4, 14), again(3, 13)]
    expect(await send(engine, ...restarted)).toEqual(Array(4).fill('parked:reset'))
    expect((await engine.status()).alerts).toMatchObject([{ kind: 'reset', subject: 'a', count: 5 }])

    const { decisions } = await decide(engine, 'accept-reset')
    expect(decisions).toMatchObject([{ reason: 'reset', detail: 'Accepted a new history from version 1.' }])
    expect(await seen(engine)).toEqual([1, 2, 3, 11, 12, 13, 14])
    // The old history's version 6 must not turn up in the new one.
    expect(await outcome(engine, version(6))).toBe('stale:passed-over')
    expect(await send(engine, again(5, 15), again(6, 16), version(2))).toEqual([
      'applied',
      'applied',
      'applied',
    ])
    expect(await seen(engine)).toEqual([1, 2, 3, 11, 12, 13, 14, 15, 16])
  })

  test('a producer restored from a backup goes on from where it began again', async () => {
    const engine = await start(versionedApp(), await newStore())
    await send(engine, version(1), version(2), version(3), again(3, 13), again(4, 14))
    await decide(engine, 'accept-reset')
    expect(await seen(engine)).toEqual([1, 2, 3, 13, 14])
    expect(await spans(engine)).toEqual(['applied 0.1-4'])
  })

  test('discarding the event that looked like a reset lets the old history go on', async () => {
    const engine = await start(versionedApp(), await newStore())
    await send(engine, version(1), version(3), again(3, 13), version(2))
    expect(await engine.parked.list()).toMatchObject([{ reason: 'reset', head: { id: 'again-13' } }])
    await decide(engine, 'discard')
    expect(await seen(engine)).toEqual([1, 2, 3])
    expect(await outcome(engine, again(3, 13))).toBe('refused:discarded')
    expect(await engine.setAside('discarded')).toMatchObject([{ key: 'a', id: 'again-13' }])
  })

  test('a key may start in mid-history, and versions are exact past 2^53', async () => {
    const versions = []
    const app = versionedApp({ firstVersion: 'any' }, (event) => versions.push(event.version))
    const engine = await start(app, await newStore())
    const big = (n) => version(String(2n ** 53n + BigInt(n)), 'a', { data: { n } })
    expect(await send(engine, big(0), big(2), big(-1))).toEqual([
      'applied',
      'parked:gap',
      'stale:passed-over',
    ])
    expect((await engine.parked.list())[0].missing).toEqual({
      epoch: 0,
      from: '9007199254740993',
      to: '9007199254740993',
    })
    await send(engine, big(1))
    expect(versions).toEqual(['9007199254740992', '9007199254740993', '9007199254740994'])
  })

  test('an event without a version is turned away', async () => {
    const engine = await start(versionedApp(), await newStore())
    await expect(engine.publish([note(1)])).rejects.toMatchObject({ location: { field: 'aggregateversion' } })
  })

  test('a gap in one stream does not hold up the same key in another', async () => {
    const other = notesStream({ name: 'other', events: { Other: z.object({ n: z.number() }) } })
    const engine = await start(
      notesApp(undefined, { streams: [notesStream({ ordering: 'version' }), other] }),
      await newStore(),
    )
    expect(await send(engine, version(2), note(7, 'a', { type: 'Other' }))).toEqual(['parked:gap', 'applied'])
  })

  test('each consumer has its own order, and the answer is the worst of theirs', async () => {
    const streams = [notesStream({ ordering: 'version' })]
    const consumers = ['enforce', 'observe'].map((mode) =>
      defineConsumer({ name: mode, mode, streams, handle() {} }),
    )
    const engine = await start(defineApp({ consumers }), await newStore())
    expect(await send(engine, version(2))).toEqual(['parked:gap'])
    expect((await engine.status()).consumers).toMatchObject([{ applied: 0 }, { applied: 1 }])
  })
})

describePostgres('A key that comes by two streams at once', () => {
  test('has one writer, and its events join its queue instead of holding up their partition', async () => {
    const [entered, release] = [gate(), gate()]
    const other = notesStream({
      name: 'other',
      partitions: 1,
      events: { Other: z.object({ n: z.number() }) },
    })
    const app = notesApp(({ data }) => data.n === 1 && (entered.open() ?? release.opened), {
      streams: [notesStream({ partitions: 1 }), other],
    })
    const engine = await start(app, await postgresStore())
    await send(engine, note(0))
    await engine.publish([note(1)])
    await entered.opened
    await engine.publish([2, 3].map((n) => note(n, 'a', { type: 'Other' })))
    expect(await send(engine, note(4, 'b', { type: 'Other' }))).toEqual(['applied'])
    expect(await engine.parked.list()).toMatchObject([
      { key: 'a', stream: 'other', reason: 'throttled', waiting: 2 },
    ])
    release.open()
    await caughtUp(engine)
    expect(await seen(engine, 'a')).toEqual([0, 1, 2, 3])
  })
})

describeStores('Ordering by the latest', (newStore) => {
  const latest = (by, overrides = {}) =>
    notesApp(undefined, { streams: [notesStream({ ordering: 'latest', by })], ...overrides })
  const at = (n, time, more = {}) => note(n, 'a', { time: `2026-03-04T09:00:${time}Z`, ...more })

  test('the newest wins, to the microsecond, and on a tie the later arrival', async () => {
    const engine = await start(latest('occurred'), await newStore())
    expect(await send(engine, at(1, '10.000002'), at(2, '10.000001'))).toEqual([
      'applied',
      'stale:superseded',
    ])
    expect(await send(engine, at(3, '09'), at(4, '10.000002'), at(2, '10.000001'))).toEqual([
      'stale:superseded',
      'applied',
      'stale:superseded',
    ])
    expect(await seen(engine)).toEqual([1, 4])
    expect(await engine.status()).toMatchObject({ alerts: [], consumers: [{ stale: 2 }] })
  })

  test('a clock that is ahead cannot freeze a key', async () => {
    const engine = await start(latest('occurred'), await newStore())
    await send(engine, note(1, 'a', { time: '2199-01-01T00:00:00Z' }))
    expect(await send(engine, note(2))).toEqual(['applied'])
  })

  test('by ingestion, the sender’s time does not count', async () => {
    const engine = await start(latest('ingested'), await newStore())
    expect(await send(engine, at(1, '10'), at(2, '05'))).toEqual(['applied', 'applied'])
  })

  test('neither an ignored nor a discarded event makes a real one stale', async () => {
    const events = { Noted: z.object({ n: z.number() }), Viewed: z.object({}) }
    const app = notesApp(({ data }) => data.n === 2 && Promise.reject(new Error('no')), {
      streams: [notesStream({ ordering: 'latest', by: 'occurred', events })],
      ignore: ['Viewed'],
      retry: { attempts: 1 },
    })
    const engine = await start(app, await newStore())
    await send(engine, at(1, '30', { type: 'Viewed' }), at(2, '20'), at(3, '10'))
    await decide(engine, 'discard')
    expect(await seen(engine)).toEqual([3])
  })
})

test.each([
  [{ ordering: undefined }, /must declare ordering/],
  [{ ordering: 'latest' }, /which time/],
  [{ ordering: 'arrival', gaps: {} }, /under arrival ordering has the unknown option gaps/],
  [{ ordering: 'version', gaps: 5000 }, /an object as gaps/],
  [{ ordering: 'version', firstVersion: 0 }, /firstVersion/],
  [{ ordering: 'version', gaps: { skipAfter: 5 } }, /gaps.skipAfter/],
  [{ ordering: 'version', gaps: { skipAfterMs: '5s' } }, /whole milliseconds/],
  [{ upcasters: { Noted: [{ from: 2, note: 'x', upcast() {} }] } }, /from 1, 2, 3/],
  [{ upcasters: { Noted: [{ from: 1, upcast() {} }] } }, /a note/],
  [{ upcasters: { Other: [] } }, /not among its events/],
])('a stream defined with %j is refused', (options, message) => {
  expect(() => notesStream(options)).toThrow(message)
})
