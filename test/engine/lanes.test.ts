import fc from 'fast-check'
import { expect, test } from 'vitest'
import { Lanes } from '#dist/engine/worker/lanes'
import { caughtUp, note, notesApp, notesStream, range, seen } from '../support/notes-app.mjs'
import { describeStores, start } from '../support/stores.js'

const partitions = range(6).map((partition) => ({ stream: 'notes', topicId: '', partition }))
const numbers = (taken) => taken.map(({ partition }) => partition)
const backlogs =
  (list) =>
  ({ partition }) =>
    list[partition]

test('a hot partition gets a lane to itself, and the others move once their lane lets go', () => {
  let wakes = 0
  const lanes = new Lanes(
    2,
    () => partitions,
    () => wakes++,
  )
  expect([0, 1].map((lane) => numbers(lanes.take(lane)))).toEqual([
    [0, 2, 4],
    [1, 3, 5],
  ])

  lanes.balance(backlogs([50_000, 9000, 9000, 9000, 9000, 9000]))
  expect(numbers(lanes.take(1))).toEqual([1, 3, 5])
  wakes = 0
  expect(numbers(lanes.take(0))).toEqual([0])
  expect(wakes).toBe(1)
  expect(numbers(lanes.take(1))).toEqual([1, 2, 3, 4, 5])
})

test('nothing moves for a small gain', () => {
  const lanes = new Lanes(
    2,
    () => partitions,
    () => {},
  )
  lanes.balance(backlogs([9000, 9500, 9000, 9900, 9000, 9100]))
  lanes.balance(backlogs([400, 0, 400, 0, 400, 0]))
  expect(numbers(lanes.take(0))).toEqual([0, 2, 4])
})

test('no partition is in two lanes at once, and none is left out', () => {
  const step = fc.oneof(fc.nat(1), fc.array(fc.nat(50_000), { minLength: 6, maxLength: 6 }))
  const property = fc.property(fc.array(step, { maxLength: 30 }), (steps) => {
    const lanes = new Lanes(
      2,
      () => partitions,
      () => {},
    )
    const held = [[], []]
    for (const one of [...steps, 0, 1, 0]) {
      if (Array.isArray(one)) lanes.balance(backlogs(one))
      else held[one] = numbers(lanes.take(one))
      expect(new Set(held.flat()).size).toBe(held.flat().length)
    }
    expect(held.flat()).toHaveLength(6)
  })
  fc.assert(property, { seed: 2026 })
})

describeStores('a lane that is behind', (newStore) => {
  test('keeps each key in order through lost batches and moved partitions', async () => {
    let calls = 0
    const app = notesApp(undefined, {
      streams: [notesStream({ partitions: 8 })],
      handle: undefined,
      timeoutMs: 2000,
      retry: { firstPauseMs: 10 },
      async handleBatch(events, { sql }) {
        await sql`
          insert into seen (key, n)
          select * from unnest(${events.map(({ key }) => key)}::text[], ${events.map(({ data }) => data.n)}::int[])`
        // As if the server had gone away, with the next batch already read.
        if ([2, 5, 8].includes(++calls)) await sql`do $$ begin raise sqlstate '57P03'; end $$`
      },
    })
    const engine = await start(app, { ...(await newStore()), consume: false })
    const keyOf = (n) => (n % 2 ? 'hot' : `key-${n % 40}`)
    const all = range(20_000)
    for (const from of [0, 10_000]) await engine.publish(range(10_000, from).map((n) => note(n, keyOf(n))))
    await engine.consume()
    await caughtUp(engine)

    expect(calls).toBeGreaterThan(8)
    const byKey = (a, b) => keyOf(a).localeCompare(keyOf(b))
    expect((await seen(engine)).sort(byKey)).toEqual(all.sort(byKey))
  })
})
