// No label holds a key, a branch, an id or a replay's name, so the series do not grow with the data.

import { groupBy } from '../../engine/group-by.js'
import { PARKING_REASONS } from '../../engine/parking/queue.js'
import { REPLAY_STATES, type Replay } from '../../engine/replay/replay.js'
import { DELAY_BOUNDS, type Delays } from '../../engine/signals/delays.js'
import type { Reading } from '../../engine/signals/readings.js'
import type { Status } from '../../engine/status.js'

type Labels = Record<string, string>

interface Value {
  labels: Labels
  value: number
  metricName?: string
}

/** A metric in prom-client's JSON form. Values with the same labels are added up. */
export interface Metric {
  name: string
  help: string
  type: 'counter' | 'gauge' | 'histogram'
  aggregator: 'sum'
  values: Value[]
}

const OUTCOMES = {
  applied: 'applied',
  refused: 'refused',
  duplicate: 'repeats',
  stale: 'stale',
  conflict: 'conflicts',
  gap: 'gaps',
  discarded: 'discarded',
  'dead-letter': 'deadLetters',
  filtered: 'filtered',
} as const satisfies Record<string, keyof Reading>

export function metric(name: string, help: string, values: [Labels, number][]): Metric {
  return {
    name: `evenkeel_${name}`,
    help,
    type: name.endsWith('_total') ? 'counter' : 'gauge',
    aggregator: 'sum',
    values: values.map(([labels, value]) => ({ labels, value })),
  }
}

export function readingMetrics(readings: readonly Reading[]): Metric[] {
  return [
    metric(
      'events_total',
      'Events by outcome. One that waited for a gap counts again when it is settled.',
      readings.flatMap((reading) =>
        Object.entries(OUTCOMES).map(([outcome, count]): [Labels, number] => [
          { consumer: reading.consumer, outcome },
          reading[count],
        ]),
      ),
    ),
    metric(
      'lag_events',
      'Events that are unread or throttled.',
      readings.map(({ consumer, lag }) => [{ consumer }, lag]),
    ),
    histogram(
      'occurred_to_ingested_seconds',
      "From the sender's time until the log took the event.",
      readings,
      'toIngested',
    ),
    histogram(
      'ingested_to_processed_seconds',
      'From the log taking the event until it was handled.',
      readings,
      'toProcessed',
    ),
  ]
}

function histogram(
  name: string,
  help: string,
  readings: readonly Reading[],
  leg: 'toIngested' | 'toProcessed',
): Metric {
  const empty = metric(name, help, [])
  const valuesOf = (labels: Labels, { counts, seconds }: Delays): Value[] => {
    let total = 0
    const buckets = counts.map((count, bucket) => {
      total += count
      const le = String(DELAY_BOUNDS[bucket] ?? '+Inf')
      return { metricName: `${empty.name}_bucket`, labels: { ...labels, le }, value: total }
    })
    return [
      ...buckets,
      { metricName: `${empty.name}_sum`, labels, value: seconds },
      { metricName: `${empty.name}_count`, labels, value: total },
    ]
  }
  const values = readings.flatMap((reading) => valuesOf({ consumer: reading.consumer }, reading[leg]))
  return { ...empty, type: 'histogram', values }
}

export function statusMetrics({ consumers, effects, alerts }: Status): Metric[] {
  const byReason = (figure: 'parked' | 'parkedSeconds') =>
    consumers.flatMap((one) =>
      PARKING_REASONS.map((reason): [Labels, number] => [
        { consumer: one.name, reason },
        one[figure][reason],
      ]),
    )
  return [
    metric('parked_keys', 'Keys that are parked.', byReason('parked')),
    metric(
      'parked_oldest_seconds',
      'How long the oldest of them has been parked, or 0.',
      byReason('parkedSeconds'),
    ),
    metric(
      'workers',
      'Processes that run the consumer.',
      consumers.map(({ name, workers }) => [{ consumer: name }, workers]),
    ),
    metric(
      'findings_total',
      'What a consumer that does not enforce yet would have acted on.',
      consumers.flatMap(({ name, findings }) =>
        findings.map(({ stream, kind, count }): [Labels, number] => [
          { consumer: name, stream, kind },
          count,
        ]),
      ),
    ),
    metric(
      'effects',
      'Effects in the outbox.',
      effects.flatMap((counts) =>
        (['waiting', 'failed', 'cancelled'] as const).map((state): [Labels, number] => [
          { effect: counts.name, state },
          counts[state],
        ]),
      ),
    ),
    metric(
      'effects_delivered_total',
      'Effects that were delivered.',
      effects.map(({ name, delivered }) => [{ effect: name }, delivered]),
    ),
    metric(
      'alerts',
      'Alerts that the status lists.',
      alerts.map(({ consumer, kind }) => [{ consumer, kind }, 1]),
    ),
  ]
}

export function replayMetrics(consumers: readonly string[], replays: readonly Replay[]): Metric[] {
  const byConsumer = groupBy(replays, ({ consumer }) => consumer)
  const sum = (consumer: string, read: (replay: Replay) => number) =>
    (byConsumer.get(consumer) ?? []).reduce((total, replay) => total + read(replay), 0)
  const each = (read: (replay: Replay) => number) =>
    consumers.map((consumer): [Labels, number] => [{ consumer }, sum(consumer, read)])
  return [
    metric(
      'replays',
      'Replays by state.',
      consumers.flatMap((consumer) =>
        REPLAY_STATES.map((state): [Labels, number] => [
          { consumer, state },
          sum(consumer, (replay) => Number(replay.state === state)),
        ]),
      ),
    ),
    metric(
      'replay_events_per_second',
      'The speed of the replays that are running.',
      each(({ state, perSecond }) => (state === 'running' ? (perSecond ?? 0) : 0)),
    ),
    metric(
      'replay_effects_blocked',
      'Effects blocked by the replays that have not been dropped.',
      each(({ effectsBlocked }) => effectsBlocked),
    ),
  ]
}
