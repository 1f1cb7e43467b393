// The console's charts: what changed between readings.

import { z } from 'zod'
import { quantile } from '../../engine/signals/delays.js'
import type { Reading } from '../../engine/signals/readings.js'

const perSecond = z.number().nullable()
const delay = z.number().nullable().describe('In seconds, estimated from buckets. Null without events.')

export const trendPoint = z.object({
  at: z.number().describe('When its stretch ends, in milliseconds since 1970.'),
  lag: z.number().nullable().describe('The highest. Null, like all the others, if nothing could be read.'),
  applied: perSecond.describe('This and the next five are events a second.'),
  refused: perSecond,
  repeats: perSecond,
  gaps: perSecond,
  stale: perSecond,
  conflicts: perSecond,
  toIngestedP50: delay,
  toIngestedP99: delay,
  toProcessedP50: delay,
  toProcessedP99: delay,
})

export type TrendPoint = z.infer<typeof trendPoint>

export interface Sample {
  atMs: number
  readings: readonly Reading[]
}

export interface Span {
  fromMs: number
  toMs: number
  stepMs: number
}

/** A point for each step of the span, added up over the consumers. Steps are aligned, so a past one never changes. */
export function trendOf(samples: readonly Sample[], { fromMs, toMs, stepMs }: Span): TrendPoint[] {
  const points: TrendPoint[] = []
  let next = 0
  for (let endMs = Math.ceil(fromMs / stepMs) * stepMs; endMs <= toMs; endMs += stepMs) {
    while ((samples[next]?.atMs ?? endMs) <= endMs - stepMs) next++
    const first = next
    while ((samples[next]?.atMs ?? Number.POSITIVE_INFINITY) <= endMs) next++
    points.push(pointOf(endMs, samples[first - 1], samples.slice(first, next)))
  }
  return points
}

function pointOf(at: number, earlier: Sample | undefined, own: readonly Sample[]): TrendPoint {
  const before = earlier ?? own[0]
  const last = own.at(-1)
  const sum = ({ readings }: Sample, read: (reading: Reading) => number) =>
    readings.reduce((total, reading) => total + read(reading), 0)
  const seconds = before && last ? (last.atMs - before.atMs) / 1000 : 0
  // A store that is restored from a backup counts from less.
  const growth = (read: (reading: Reading) => number) =>
    before && last ? Math.max(0, sum(last, read) - sum(before, read)) : 0
  const rate = (name: 'applied' | 'refused' | 'repeats' | 'gaps' | 'stale' | 'conflicts') =>
    seconds > 0 ? growth((reading) => reading[name]) / seconds : null
  const [toIngested = [], toProcessed = []] = (['toIngested', 'toProcessed'] as const).map((leg) =>
    last?.readings[0]?.[leg].counts.map((_, bucket) => growth((reading) => reading[leg].counts[bucket] ?? 0)),
  )
  return {
    at,
    lag: last ? Math.max(...own.map((sample) => sum(sample, ({ lag }) => lag))) : null,
    applied: rate('applied'),
    refused: rate('refused'),
    repeats: rate('repeats'),
    gaps: rate('gaps'),
    stale: rate('stale'),
    conflicts: rate('conflicts'),
    toIngestedP50: quantile(toIngested, 0.5),
    toIngestedP99: quantile(toIngested, 0.99),
    toProcessedP50: quantile(toProcessed, 0.5),
    toProcessedP99: quantile(toProcessed, 0.99),
  }
}
