import { setTimeout as sleep } from 'node:timers/promises'
import fc from 'fast-check'
import { expect, test } from 'vitest'
import { fairShares } from '#dist/engine/log/shares'
import { shareCalls } from '#dist/engine/shared-calls'
import { nextBatchLimit } from '#dist/engine/worker/pace'
import { note, notesApp, range, seen } from '../support/notes-app.mjs'
import { anyStore, start } from '../support/stores.js'

const seed = 2026

test('a batch takes the short backlogs in full, and the long ones in turn', () => {
  expect(fairShares([1_000_000, 3, 0, 5000], 1003)).toEqual([1000, 3, 0, 0])
  expect(fairShares([600, 5000, 3], 1003)).toEqual([600, 400, 3])
  const sum = (numbers) => numbers.reduce((a, b) => a + b, 0)
  const property = fc.property(fc.array(fc.nat(500)), fc.nat(2000), (backlogs, limit) => {
    const shares = fairShares(backlogs, limit)
    return (
      sum(shares) === Math.min(limit, sum(backlogs)) &&
      shares.every((share, index) => share <= backlogs[index])
    )
  })
  fc.assert(property, { seed })
})

test('batches shrink to about 100 ms of handler time, and grow back by doubling', () => {
  expect(nextBatchLimit(1000, { settled: 1000, handlerMs: 2000 }, false)).toBe(50)
  expect(nextBatchLimit(50, { settled: 50, handlerMs: 1 }, false)).toBe(100)
  expect(nextBatchLimit(4000, { settled: 1, handlerMs: 3 }, false)).toBe(4000)
})

test('bulk batches stay worthwhile, unless that would take seconds', () => {
  expect(nextBatchLimit(1000, { settled: 1000, handlerMs: 2000 }, true)).toBe(500)
  expect(nextBatchLimit(500, { settled: 500, handlerMs: 15_000 }, true)).toBe(100)
  expect(nextBatchLimit(64, { settled: 64, handlerMs: 5 }, true)).toBe(512)
  expect(nextBatchLimit(4000, { settled: 4000, handlerMs: 200 }, true)).toBe(5000)
})

test('a deep partition gets its turn even when a batch holds one event', async () => {
  // Slow enough for the limit to fall to 1, while two other partitions always have something waiting.
  const engine = await start(
    notesApp(() => sleep(110)),
    await anyStore(),
  )
  let done = false
  const chatter = ['b', 'd'].map(async (key, lane) => {
    for (let n = 100 + lane; !done && n < 300; n += 2)
      await engine.publish([note(n, key)], { waitMs: 60_000 })
  })
  await engine.publish([note(0, 'a')], { waitMs: 60_000 })
  await engine.publish(
    range(5, 1).map((n) => note(n, 'a')),
    { waitMs: 60_000 },
  )
  done = true
  await Promise.all(chatter)
  expect(await seen(engine, 'a')).toEqual(range(6))
  expect((await seen(engine)).length).toBeLessThan(50)
})

test('calls that come together share a run, up to its capacity, and a failed run fails only its own', async () => {
  const runs = []
  const double = shareCalls(async (numbers) => {
    runs.push(numbers)
    if (numbers.includes(5)) throw new Error('five')
    return numbers.map((n) => 2 * n)
  }, 3)
  const results = await Promise.all(
    [[1], [2, 3], [4], [5, 6, 7, 8], [9]].map((numbers) => double(numbers).catch(() => 'failed')),
  )
  expect(runs).toEqual([[1, 2, 3], [4], [5, 6, 7, 8], [9]])
  expect(results).toEqual([[2], [4, 6], [8], 'failed', [18]])
})

test('any array of text reaches the database as it is', async () => {
  const engine = await start(notesApp(), await anyStore())
  const text = fc.oneof(
    fc.string({ unit: fc.constantFrom(..."a ,{}'é\n") }),
    fc.constantFrom('NULL', '"', '\\', null),
  )
  await engine.read(engine.app.consumers[0], (sql) =>
    fc.assert(
      fc.asyncProperty(fc.array(text, { maxLength: 3 }), async (texts) => {
        expect(await sql`select ${texts}::text[] as texts`).toEqual([{ texts }])
      }),
      { seed, numRuns: 300 },
    ),
  )
})
