// Following a journal, for whoever keeps something outside the store up to date with a consumer's tables.

import { hash } from 'node:crypto'
import type { Sql } from '../database/database.js'
import type { Store } from '../database/store.js'
import { parseEnvelope } from '../event/envelope.js'
import type { Event } from '../event/event.js'
import { BATCH_BYTES } from '../event/limits.js'
import type { Progress, WaitOptions } from '../intake/progress.js'
import { unpackEntries } from './journal.js'

const BATCHES_AT_ONCE = 1000

/** The point in a consumer's journal just after a batch. */
export interface Mark {
  /** For a reader to keep, and to come back with. */
  id: string
  position: number
  /** How many events the journal holds up to here. */
  events: number
  /** The same for two marks unless a promotion came between them. */
  tables: string
}

/** A batch, with the events of it that applied. Their `data` is as it was sent. */
export interface FollowedBatch {
  mark: Mark
  events: Pick<Event, 'stream' | 'type' | 'key' | 'data'>[]
}

interface Row extends Omit<Mark, 'id'> {
  /** Tells a batch from the one that took its position after a restore. */
  stamp: string
}

/** The mark with this id, or the journal's end. Undefined if the tables are no longer what it was a mark of. */
export async function findMark(sql: Sql, consumerId: number, id?: string): Promise<Mark | undefined> {
  const position = id === undefined ? null : /^\d{1,15}(?=-)/.exec(id)?.[0]
  if (position === undefined) return undefined
  const [row] = await sql<Row>`
    select wanted::float8 as position, coalesce(events, 0)::float8 as events,
           coalesce(extract(epoch from processed_at)::text, '') as stamp, evenkeel.live_tables(id) as tables
    from evenkeel.consumers
    cross join coalesce(${position}::bigint, journal_position) as wanted
    left join evenkeel.journal on consumer_id = id and position = wanted
    where id = ${consumerId}`
  const mark = row && toMark(row)
  return id === undefined || mark?.id === id ? mark : undefined
}

/** The next batches after a mark, waiting for some if there are none. Undefined if the mark holds no more. */
export async function follow(
  store: Store,
  progress: Progress,
  consumerId: number,
  after: Mark,
  wait: WaitOptions,
): Promise<FollowedBatch[] | undefined> {
  let batches: FollowedBatch[] | undefined
  const found = async () => {
    batches = await store.transaction((sql) => readAfter(sql, consumerId, after), { readOnly: true })
    return batches?.length !== 0
  }
  // A wait passes over failures, which the last try then reports.
  if (!(await progress.until(found, wait))) await found()
  return batches
}

async function readAfter(sql: Sql, consumerId: number, after: Mark): Promise<FollowedBatch[] | undefined> {
  // The mark's own row comes first, to show at the same moment that it still holds.
  const [own, ...rows] = await sql<Row & { entries: Buffer }>`
    select *, (select evenkeel.live_tables(${consumerId})) as tables from (
      select ${after.position}::float8 as position, 0 as events, null::bytea as entries, coalesce((
        select extract(epoch from processed_at)::text from evenkeel.journal
        where consumer_id = ${consumerId} and position = ${after.position}
      ), '') as stamp
      union all
      select position, events::float8, entries, extract(epoch from processed_at)::text from (
        select *, sum(unpacked_bytes) over (order by position rows unbounded preceding) - unpacked_bytes as bytes_before
        from evenkeel.journal where consumer_id = ${consumerId} and position > ${after.position}
        order by position limit ${BATCHES_AT_ONCE}
      ) batches
      where bytes_before < ${BATCH_BYTES}
    ) marks order by position`
  if (!own || toMark(own).id !== after.id) return undefined
  return rows.map((row) => ({
    mark: toMark(row),
    events: unpackEntries(row.entries)
      .filter(({ refusal, ignored }) => refusal === undefined && !ignored)
      .map(({ stream, key, record }) => {
        const { type, data } = parseEnvelope(record.value)
        return { stream, type, key, data }
      }),
  }))
}

function toMark({ position, events, tables, stamp }: Row): Mark {
  return { id: `${position}-${hash('sha256', `${tables} ${stamp}`).slice(0, 10)}`, position, events, tables }
}
