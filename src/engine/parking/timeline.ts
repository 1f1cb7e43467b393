import { readCursors } from '../consumer/cursors.js'
import type { Sql } from '../database/database.js'
import { formatTime } from '../event/time.js'
import { type Span, spansOf } from '../ordering/spans.js'
import type { VersionRange } from '../ordering/version.js'
import {
  describeQueues,
  type ParkedKey,
  type QueueId,
  type WaitingColumns,
  type WaitingEvent,
  waitingEvent,
} from './listing.js'
import { nameOf } from './queue.js'

const MOST_RUNS = 500
const MOST_EVENTS = 100

/** Where a key stands in one stream of a consumer. */
export interface Timeline {
  stream: string
  key: string
  parked: ParkedKey | null
  /** Under `version` ordering: the latest 500 runs that applied, the first 500 that wait, and the holes between. */
  versions: Span[]
  /** Under `latest` ordering: the time of the newest event that was not stale. */
  newest: string | null
  /** The first 100 waiting events: the early ones by version, then the rest as they came. */
  events: (WaitingEvent & { ingestedAt: string })[]
  /** The head event's JSON as it was sent. */
  headEvent: string | null
}

/** Undefined if the key is not parked and has no order to show. */
export async function readTimeline(
  sql: Sql,
  queue: QueueId,
  versioned: boolean,
): Promise<Timeline | undefined> {
  const { consumerId, stream, key } = queue
  const [parked = null] = await describeQueues(sql, [queue])
  const cursor = (await readCursors(sql, consumerId, [queue])).get(nameOf(queue))
  if (!parked && !cursor) return undefined

  const values = [consumerId, key, stream]
  const ofKey = '(consumer_id, key, stream) = ($1, $2, $3)'
  // Each of the two has an index of its own.
  const waiting = `evenkeel.waiting where (${ofKey} and early or ${ofKey} and not early)`
  const runs = async (rows: string, order: 'asc' | 'desc'): Promise<VersionRange[]> => {
    if (!versioned) return []
    const found = await sql.query<Record<keyof VersionRange, string>>(
      `select epoch::text, min(version)::text as from, max(version)::text as to
       from (
         select epoch, version, version - dense_rank() over (partition by epoch order by version) as run
         from ${rows} and version is not null
       ) versions
       group by versions.epoch, run order by versions.epoch ${order}, run ${order} limit ${MOST_RUNS}`,
      values,
    )
    return found.map(({ epoch, from, to }) => ({ epoch: BigInt(epoch), from: BigInt(from), to: BigInt(to) }))
  }
  const applied = (await runs(`evenkeel.versions where ${ofKey}`, 'desc')).reverse()
  const events = await sql.query<WaitingColumns & { ingested: number }>(
    `select source, event_id as id, type, epoch::text, version::text, ingested_micros::float8 as ingested
     from (select * from ${waiting}) w
     order by not early, case when early then w.epoch end, case when early then w.version end, number
     limit ${MOST_EVENTS}`,
    values,
  )
  const [head] = await sql.query<{ record: Buffer }>(
    `select record from evenkeel.waiting
     where identity = (select head from evenkeel.queues where ${ofKey}) and consumer_id = $1`,
    values,
  )
  return {
    stream,
    key,
    parked,
    versions: spansOf({
      applied,
      waiting: await runs(waiting, 'asc'),
      last: versioned ? cursor?.last : undefined,
      cut: applied.length === MOST_RUNS,
    }),
    newest: cursor?.newestMicros === undefined ? null : formatTime(cursor.newestMicros),
    events: events.map((row) => ({ ...waitingEvent(row), ingestedAt: formatTime(row.ingested) })),
    headEvent: head?.record.toString() ?? null,
  }
}
