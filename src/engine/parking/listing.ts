import type { Sql } from '../database/database.js'
import type { EventIdentity } from '../event/envelope.js'
import { formatTime } from '../event/time.js'
import {
  type JsonRange,
  type JsonVersion,
  jsonRange,
  jsonVersion,
  missingBefore,
  storedVersion,
} from '../ordering/version.js'
import type { ParkingReason, QueueName } from './queue.js'

/** An event in a key's queue. */
export interface WaitingEvent extends EventIdentity {
  type: string
  /** Null if it has none. */
  version: JsonVersion | null
  epoch: JsonVersion | null
}

/** A key whose events wait. */
export interface ParkedKey extends QueueName {
  consumer: string
  reason: ParkingReason
  /** How many events wait. */
  waiting: number
  since: string
  /** The event that failed, that reused a version, or that is the first after the gap. `discard` drops it. */
  head: WaitingEvent | null
  /** For a gap: what must come before the head. */
  missing: JsonRange | null
  /** For a failure: the last error, how often it was tried, and when it is tried next, if it is. */
  error: string | null
  attempts: number
  retryAt: string | null
}

/** A queue of some consumer. */
export interface QueueId extends QueueName {
  consumerId: number
}

export interface WaitingColumns extends EventIdentity {
  type: string
  epoch: string | null
  version: string | null
}

export function waitingEvent({ source, id, type, epoch, version }: WaitingColumns): WaitingEvent {
  return { source, id, type, version: version && jsonVersion(version), epoch: epoch && jsonVersion(epoch) }
}

type Row = Pick<ParkedKey, 'consumer' | 'stream' | 'key' | 'reason' | 'waiting' | 'error' | 'attempts'> &
  WaitingColumns & { since: number; due: number | null; lastEpoch: string | null; lastVersion: string | null }

/** Describes the queues, in the order given. One that has emptied is left out. */
export async function describeQueues(sql: Sql, queues: readonly QueueId[]): Promise<ParkedKey[]> {
  if (queues.length === 0) return []
  const rows = await sql<Row>`
    select (select name from evenkeel.consumers where id = q.consumer_id) as consumer, q.key, q.stream, reason,
           waiting::float8, since_micros::float8 as since, due_micros::float8 as due, error, attempts,
           source, event_id as id, type, head.epoch::text, head.version::text,
           c.epoch::text as "lastEpoch", c.version::text as "lastVersion"
    from unnest(
      ${queues.map(({ consumerId }) => consumerId)}::int[],
      ${queues.map(({ key }) => key)}::text[],
      ${queues.map(({ stream }) => stream)}::text[]
    ) with ordinality as w (consumer_id, key, stream, place)
    cross join lateral (
      select * from evenkeel.queues where (consumer_id, key, stream) = (w.consumer_id, w.key, w.stream) offset 0
    ) q
    left join lateral (
      select * from evenkeel.waiting where identity = q.head and consumer_id = w.consumer_id offset 0
    ) head on true
    left join lateral (
      select * from evenkeel.cursors where (consumer_id, key, stream) = (w.consumer_id, w.key, w.stream) offset 0
    ) c on true
    order by place`
  return rows.map((row) => {
    const { consumer, key, stream, reason, waiting, since, due, error, attempts } = row
    const early = reason === 'gap' && storedVersion(row.epoch, row.version)
    return {
      consumer,
      key,
      stream,
      reason,
      waiting,
      since: formatTime(since),
      head: row.type === null ? null : waitingEvent(row),
      missing: early ? jsonRange(missingBefore(early, storedVersion(row.lastEpoch, row.lastVersion))) : null,
      error,
      attempts,
      retryAt: reason === 'failed' && due !== null ? formatTime(due) : null,
    }
  })
}

/** A page of queues, by consumer, key and stream. */
export function findQueues(
  sql: Sql,
  consumerIds: readonly number[],
  filter: { reasons: readonly ParkingReason[]; after?: QueueId; limit: number },
): Promise<QueueId[]> {
  const { reasons, after = { consumerId: 0, key: '', stream: '' }, limit } = filter
  return sql<QueueId>`
    select consumer_id as "consumerId", key, stream from evenkeel.queues
    where (consumer_id, key, stream) > (${after.consumerId}, ${after.key}, ${after.stream})
      and consumer_id = any(${consumerIds}::int[]) and reason = any(${reasons}::text[])
    order by consumer_id, key, stream limit ${limit}`
}
