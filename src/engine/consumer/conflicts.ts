import type { Sql } from '../database/database.js'
import type { EventIdentity } from '../event/envelope.js'
import { formatTime } from '../event/time.js'
import type { Incoming } from './admission.js'

/** An event that reused another's identity for other content. It is kept, and not applied. */
export interface Conflict extends EventIdentity {
  /** Rises with each conflict. Pass the last one as `after` for the next page. */
  number: number
  consumer: string
  ingestedAt: string
  /** The event's JSON as it was sent. */
  event: string
}

export async function keepConflicts(
  sql: Sql,
  consumerId: number,
  conflicts: readonly Incoming[],
): Promise<void> {
  if (conflicts.length === 0) return
  await sql`
    insert into evenkeel.conflicts (consumer_id, identity, fingerprint, source, event_id, ingested_micros, record)
    select ${consumerId}, * from unnest(
      ${conflicts.map(({ identity }) => identity)}::uuid[],
      ${conflicts.map(({ fingerprint }) => fingerprint)}::uuid[],
      ${conflicts.map(({ envelope }) => envelope.source)}::text[],
      ${conflicts.map(({ envelope }) => envelope.id)}::text[],
      ${conflicts.map(({ record }) => record.ingestedMicros)}::bigint[],
      ${conflicts.map(({ record }) => record.value)}::bytea[]
    )
    on conflict on constraint conflict_kept_once do nothing`
}

export async function listConflicts(
  sql: Sql,
  consumerIds: readonly number[],
  after: number,
  limit: number,
): Promise<Conflict[]> {
  const rows = await sql<Omit<Conflict, 'ingestedAt' | 'event'> & { ingested: number; record: Buffer }>`
    select number::float8, name as consumer, source, event_id as id, ingested_micros::float8 as ingested, record
    from evenkeel.conflicts c join evenkeel.consumers on consumers.id = consumer_id
    where consumer_id = any(${consumerIds}::int[]) and c.number > ${after}
    order by c.number limit ${limit}`
  return rows.map(({ ingested, record, ...row }) => ({
    ...row,
    ingestedAt: formatTime(ingested),
    event: record.toString(),
  }))
}

/** How many conflicts came in the last `days`, with the latest of them. */
export async function recentConflicts(
  sql: Sql,
  consumerId: number,
  days: number,
): Promise<(EventIdentity & { count: number }) | undefined> {
  const [latest] = await sql<EventIdentity & { count: number }>`
    select source, event_id as id, (count(*) over ())::int as count
    from evenkeel.conflicts
    where consumer_id = ${consumerId}
      and ingested_micros > (extract(epoch from now() - ${days} * interval '1 day') * 1000000)::bigint
    order by ingested_micros desc limit 1`
  return latest
}
