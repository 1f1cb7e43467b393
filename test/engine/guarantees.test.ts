// What the engine promises, stated once and run on every kind of store.

import { defineApp, defineConsumer, defineStream, refuse } from 'evenkeel'
import { expect, test } from 'vitest'
import { z } from 'zod'
import {
  caughtUp,
  migrations,
  note,
  notes,
  notesApp,
  range,
  seen,
  sorted,
  statuses,
} from '../support/notes-app.mjs'
import { notesWorker } from '../support/processes.js'
import { describeStores, gate, start } from '../support/stores.js'

const WAIT = { waitMs: 60_000 }

describeStores('Once', (newStore) => {
  test('each new event applies once in a batch that mixes new ones, old repeats and repeats within it', async () => {
    const engine = await start(notesApp(), await newStore())
    await engine.publish([note(1), note(2)], WAIT)
    const results = await engine.publish(
      [2, 3, 3, 1, 4, 3].map((n) => note(n)),
      WAIT,
    )

    expect(statuses(results)).toEqual(Array(6).fill('applied'))
    expect(await seen(engine)).toEqual([1, 2, 3, 4])
    expect((await engine.status()).consumers).toMatchObject([{ applied: 4, repeats: 4, lag: 0 }])
  })

  test('a refusal is final, also after a restart with a handler that would now agree', async () => {
    const store = await newStore()
    const strict = await start(notesApp(undefined, { handle: () => refuse('closed') }), store)
    expect(statuses(await strict.publish([note(1)], WAIT))).toEqual(['refused:closed'])
    await strict.stop()

    const lenient = await start(notesApp(), store)
    expect(statuses(await lenient.publish([note(1), note(2)], WAIT))).toEqual(['refused:closed', 'applied'])
    expect(await seen(lenient)).toEqual([2])
  })

  test('the same identity with another key, time, version or data is kept and alerted, not applied', async () => {
    const engine = await start(notesApp(), await newStore())
    const original = note(1, 'a', { time: '2026-01-01T10:00:00Z', data: { n: 1, b: [1, 2] } })
    await engine.publish([original], WAIT)
    const others = [
      { subject: 'b' },
      { time: '2026-01-01T10:00:00.000001Z' },
      { aggregateversion: 2 },
      { data: { n: 1, b: [2, 1] } },
    ]
    const conflicting = others.map((change) => ({ ...original, ...change }))
    const respelt = `{ "data": { "b": [1.0, 2], "n": 1 }, "time": "2026-01-01T11:00:00.000+01:00", "subject": "a",
      "type": "Noted", "id": "note-1", "source": "/test", "specversion": "1.0", "traceparent": "other" }`

    const results = await engine.publish([...conflicting, conflicting[0], respelt], WAIT)
    expect(statuses(results)).toEqual([...Array(5).fill('conflict:identity-reused'), 'applied'])
    expect(await seen(engine)).toEqual([1])
    const kept = (await engine.setAside('conflict')).map(({ event }) => JSON.parse(event))
    expect(kept).toHaveLength(4)
    expect(kept).toEqual(
      expect.arrayContaining(conflicting.map((event) => ({ specversion: '1.0', ...event }))),
    )
    expect((await engine.status()).alerts).toMatchObject([{ kind: 'conflict', count: 4 }])
    expect(await engine.outcome(original)).toMatchObject({ status: 'applied' })
  })

  test('each consumer of a stream gets every event, and the answer waits for all of them', async () => {
    const held = gate()
    const picky = defineConsumer({
      name: 'picky',
      streams: [notes],
      handle: ({ data }) => held.opened.then(() => (data.n === 2 ? refuse('even') : undefined)),
    })
    const engine = await start(defineApp({ consumers: [...notesApp().consumers, picky] }), await newStore())
    const results = engine.publish([note(1), note(2)], WAIT)
    setImmediate(held.open)
    expect(statuses(await results)).toEqual(['applied', 'refused:even'])
    expect(await seen(engine)).toEqual([1, 2])
  })
})

describeStores('Durable', (newStore) => {
  test('an event is unknown, then queued, then applied', async () => {
    const engine = await start(notesApp(), { ...(await newStore()), consume: false })
    expect(await engine.outcome(note(1))).toBeUndefined()
    expect(statuses(await engine.publish([note(1)], { waitMs: 20 }))).toEqual(['queued'])
    expect(await engine.outcome(note(1))).toMatchObject({ status: 'queued' })
    expect(await engine.outcome(note(2))).toBeUndefined()
    expect(await engine.status()).toMatchObject({ lag: 1, consumers: [{ workers: 0 }] })

    await engine.consume()
    await caughtUp(engine)
    expect(await engine.outcome(note(1))).toMatchObject({ status: 'applied' })
  })

  test('one invalid event stores none of those sent with it', async () => {
    const engine = await start(notesApp(), { ...(await newStore()), consume: false })
    await expect(engine.publish([note(1), note(2, 'a', { data: { n: 'two' } })])).rejects.toMatchObject({
      code: 'invalid-event',
      location: { index: 1, id: 'note-2', field: 'data.n' },
    })
    await expect(engine.publish([note(Number.NaN)])).rejects.toThrow('n is NaN')
    expect((await engine.status()).lag).toBe(0)
  })

  test('stopping in the middle of a batch finishes it, and the next start does the rest', async () => {
    const store = await newStore()
    const [inside, release] = [gate(), gate()]
    const first = await start(
      notesApp(({ data }) => data.n === 10 && (inside.open() ?? release.opened)),
      store,
    )
    await first.publish(range(500).map((n) => note(n)))
    await inside.opened
    const stopped = first.stop()
    release.open()
    await stopped

    const second = await start(notesApp(), { ...store, consume: false })
    const { lag } = await second.status()
    expect(lag).toBeGreaterThan(0)
    expect(await seen(second)).toEqual(range(500 - lag))
    await second.consume()
    await caughtUp(second)
    expect(await seen(second)).toEqual(range(500))
  })

  test('kill -9 between reading a batch and committing it loses and doubles nothing', async () => {
    const store = await newStore()
    const producer = await start(notesApp(), { ...store, consume: false })
    await producer.publish(range(500).map((n) => note(n)))
    await producer.stop()

    const worker = notesWorker({ ...store, hangAt: 300, leaseMs: 500 })
    await worker.printed(/hanging/)
    await worker.kill()

    const engine = await start(notesApp(), store)
    await caughtUp(engine)
    expect(await seen(engine)).toEqual(range(500))
  })

  test('NUL and lone surrogates in data or in a reason touch no other event, and the journal keeps the bytes', async () => {
    const engine = await start(notesApp(), await newStore())
    const odd = 'a\0b\ud800'
    const events = [
      note(1, 'a', { data: { n: 1, [odd]: odd } }),
      note(2, 'a', { data: { n: 2, refuse: odd } }),
      note(3),
    ]
    expect(statuses(await engine.publish(events, WAIT))).toEqual([
      'applied',
      'refused:a\uFFFDb\uFFFD',
      'applied',
    ])
    const [{ entries }] = await engine.journal(engine.app.consumers[0])
    expect(entries.map(({ record }) => JSON.parse(record.value).data)).toEqual(events.map(({ data }) => data))

    for (const field of ['subject', 'id', 'source', 'extension']) {
      for (const value of ['a\0', '\udc00']) {
        await expect(engine.publish([note(4, 'a', { [field]: value })])).rejects.toMatchObject({
          location: { field },
        })
      }
    }
  })
})

describeStores('In order', (newStore) => {
  test("each key's events apply in log order, across batches and whatever their times", async () => {
    const engine = await start(notesApp(), await newStore())
    const events = range(3000).map((n) => note(n, `key-${n % 7}`, { time: new Date(2e12 - n * 1e9) }))
    await Promise.all(range(10).map((part) => engine.publish(events.slice(part * 300, part * 300 + 300))))
    await caughtUp(engine)
    for (const key of range(7))
      expect(await seen(engine, `key-${key}`)).toEqual(range(3000).filter((n) => n % 7 === key))
  })

  test('a key has one writer at a time, also when it comes on two streams', async () => {
    const streams = ['Left', 'Right'].map((type) =>
      defineStream({
        name: type.toLowerCase(),
        ordering: 'arrival',
        partitions: 1,
        events: { [type]: z.object({}) },
      }),
    )
    // Reads and then writes, which loses updates unless the engine locks the key.
    const counter = defineConsumer({
      name: 'counter',
      streams,
      migrations,
      async handle({ key }, { sql }) {
        const [{ n }] = await sql`select count(*)::int as n from seen where key = ${key}`
        await sql`insert into seen (key, n) values (${key}, ${n})`
      },
    })
    const engine = await start(defineApp({ consumers: [counter] }), await newStore())
    await engine.publish(
      range(600).map((n) => note(n, 'a', { type: n % 2 ? 'Left' : 'Right' })),
      WAIT,
    )
    expect(await seen(engine)).toEqual(range(600))
  })

  test('the journal holds what the handler was given, in that order, and can be searched by key', async () => {
    const engine = await start(notesApp(), await newStore())
    const [consumer] = engine.app.consumers
    for (const events of [
      [note(1)],
      [note(2, 'b')],
      [note(1)],
      [note(3, 'a', { data: { n: 3, refuse: 'no' } })],
    ]) {
      await engine.publish(events, WAIT)
    }
    const brief = (batches) =>
      batches.map(({ position, entries }) => [position, ...entries.map(({ key, refusal }) => refusal ?? key)])
    expect(brief(await engine.journal(consumer))).toEqual([
      [1, 'a'],
      [2, 'b'],
      [3, 'no'],
    ])
    expect(brief(await engine.journal(consumer, { key: 'a' }))).toEqual([
      [1, 'a'],
      [3, 'no'],
    ])
    expect(brief(await engine.journal(consumer, { after: 1, limit: 1 }))).toEqual([[2, 'b']])
  })

  test('nothing occurs after it is ingested', async () => {
    const events = []
    const engine = await start(
      notesApp((event) => events.push(event)),
      await newStore(),
    )
    await engine.publish(
      [
        note(1, 'a', { time: '2999-01-01T00:00:00Z' }),
        note(2, 'a', { time: '2020-01-01T00:00:00Z' }),
        note(3),
      ],
      WAIT,
    )
    const { ingestedAt } = events[0]
    expect(events.map(({ occurredAt }) => occurredAt)).toEqual([
      ingestedAt,
      new Date('2020-01-01T00:00:00Z'),
      ingestedAt,
    ])
  })

  test('events of the largest size get through, though one read cannot hold them all', async () => {
    const engine = await start(notesApp(), { ...(await newStore()), consume: false })
    await engine.publish(
      range(60).map((n) => note(n, `key-${n % 3}`, { data: { n, filler: 'x'.repeat(260_000) } })),
    )
    await engine.consume()
    await caughtUp(engine)
    expect(sorted(await seen(engine))).toEqual(range(60))
  })
})
