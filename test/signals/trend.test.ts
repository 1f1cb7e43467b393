import { expect, test } from 'vitest'
import { quantile, readDelays, tallyDelays } from '#dist/engine/signals/delays'
import { trendOf } from '#dist/server/signals/trend'

const delays = (...seconds) => readDelays(tallyDelays(seconds.map((one) => one * 1e6)))

function sample(seconds, applied, lag, toProcessed = delays()) {
  const counts = { refused: 0, repeats: 0, gaps: 0, stale: 0, conflicts: 0 }
  const reading = { ...counts, applied, lag, toIngested: delays(), toProcessed }
  return { atMs: seconds * 1000, readings: [reading, reading] }
}

test('a delay falls into the bucket that it does not exceed, and none is below zero', () => {
  const { counts, seconds } = delays(-5, 0.005, 0.006, 1e9)
  expect([counts[0], counts[1], counts.at(-1), seconds]).toEqual([2, 1, 1, 1e9 + 0.011])
  expect([
    quantile(delays().counts, 0.5),
    quantile(delays(7, 8).counts, 0.5),
    quantile(delays(1e9).counts, 0.5),
  ]).toEqual([null, 7.5, 604_800])
})

test('a trend has the rates between readings and the highest lag, a hole for an outage, and no fall for a restore', () => {
  const samples = [
    sample(1, 0, 0),
    sample(11, 100, 7, delays(7)),
    sample(16, 150, 1, delays(7)),
    sample(36, 350, 0, delays(7, 0.3)),
    sample(46, 20, 0),
  ]
  const points = trendOf(samples, { fromMs: 5000, toMs: 59_000, stepMs: 10_000 })
  expect(
    points.map(({ at, applied, lag, toProcessedP50 }) => [at / 1000, applied, lag, toProcessedP50]),
  ).toEqual([
    [10, null, 0, null],
    [20, 20, 14, 7.5],
    [30, null, null, null],
    [40, 20, 0, 0.375],
    [50, 0, 0, null],
  ])
})
