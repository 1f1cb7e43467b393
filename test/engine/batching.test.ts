import fc from 'fast-check'
import { expect, test } from 'vitest'
import { nextBatchLimit } from '#dist/engine/consumer/pace'
import { shareCalls } from '#dist/engine/intake/shared-calls'
import { fairShares } from '#dist/engine/log/shares'
import { notesApp } from '../support/notes-app.mjs'
import { embeddedStore, start } from '../support/stores.js'

const seed = 2026

test('a batch is filled from every waiting partition, the short ones in full', () => {
  expect(fairShares([1_000_000, 3, 0, 5000], 1003)).toEqual([500, 3, 0, 500])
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
  expect(nextBatchLimit(1000, { handled: 1000, handlerMs: 2000 }, 1)).toBe(50)
  expect(nextBatchLimit(1000, { handled: 1000, handlerMs: 2000 }, 500)).toBe(500)
  expect(nextBatchLimit(50, { handled: 50, handlerMs: 1 }, 1)).toBe(100)
  expect(nextBatchLimit(4000, { handled: 1, handlerMs: 3 }, 1)).toBe(4000)
})

test('calls that come during a run share the next one, and a failed run fails only its own', async () => {
  const runs = []
  const double = shareCalls(async (numbers) => {
    runs.push(numbers)
    if (numbers.includes(5)) throw new Error('five')
    return numbers.map((n) => 2 * n)
  }, 3)
  const results = await Promise.all(
    [[1], [2, 3], [4], [5, 6, 7, 8], [9]].map((numbers) => double(numbers).catch(() => 'failed')),
  )
  expect(runs).toEqual([[1], [2, 3, 4], [5, 6, 7, 8], [9]])
  expect(results).toEqual([[2], [4, 6], [8], 'failed', [18]])
})

test('any array of text reaches the database as it is', async () => {
  const engine = await start(notesApp(), await embeddedStore())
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
