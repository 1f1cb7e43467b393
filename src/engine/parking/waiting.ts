import { type Pending, toPending } from '../consumer/pending.js'
import { type Registered, streamOf } from '../consumer/registration.js'
import type { Sql } from '../database/database.js'
import { parseEnvelope } from '../event/envelope.js'
import { BATCH_BYTES } from '../event/limits.js'
import type { Stream } from '../event/stream.js'
import { nameOf, type QueueName } from './queue.js'

/** The front of a key's queue. */
export interface Waiting {
  early: Pending[]
  moreEarly: boolean
  backlog: Pending[]
  moreBacklog: boolean
}

export const NOTHING_WAITING: Readonly<Waiting> = {
  early: [],
  moreEarly: false,
  backlog: [],
  moreBacklog: false,
}

interface WaitingRow {
  place: number
  early: boolean
  identity: string
  fingerprint: string
  ingested: number
  parked: number
  repeated: boolean
  /** Null for an event beyond what was asked for, or beyond the bytes. */
  record: Buffer | null
}

/** The first early events and the first of the backlog, up to `each` of both, for each key. By `nameOf`. */
export async function readWaiting(
  sql: Sql,
  registered: Registered,
  names: readonly QueueName[],
  each: number,
): Promise<Map<string, Waiting>> {
  if (names.length === 0) return new Map()
  const { id, consumer } = registered
  // Where the bytes run out, every key gets its first before any gets its second, and the first key gets both of its own.
  const rows = await sql<WaitingRow>`
    select place::int, early, replace(identity::text, '-', '') as identity, replace(fingerprint::text, '-', '') as fingerprint,
           ingested_micros::float8 as ingested, parked_micros::float8 as parked, repeated,
           case when rank <= ${each} and sum(length(record)) over (order by rank, place, early) < ${BATCH_BYTES}
                  or (rank, place) = (1, 1)
                then record end as record
    from unnest(${names.map(({ stream }) => stream)}::text[], ${names.map(({ key }) => key)}::text[])
      with ordinality as w (stream, key, place),
    lateral (
      (select *, row_number() over (order by epoch, version) as rank from (
         select * from evenkeel.waiting where (consumer_id, key, stream) = (${id}, w.key, w.stream) and early
         order by epoch, version limit ${each + 1}) front)
      union all
      (select *, row_number() over (order by number) as rank from (
         select * from evenkeel.waiting where (consumer_id, key, stream) = (${id}, w.key, w.stream) and not early
         order by number limit ${each + 1}) front)
    ) queued
    order by place, rank`

  const lists = names.map((): Waiting => ({ ...NOTHING_WAITING, early: [], backlog: [] }))
  for (const { place, early, identity, fingerprint, ingested, parked, repeated, record } of rows) {
    const waiting = lists[place - 1] as Waiting
    if (!record) {
      waiting[early ? 'moreEarly' : 'moreBacklog'] = true
      continue
    }
    const { stream: name, key } = names[place - 1] as QueueName
    const stream = streamOf(registered, name) as Stream
    const from = early ? 'early' : 'backlog'
    const incoming = {
      stream,
      key,
      identity,
      fingerprint,
      envelope: parseEnvelope(record),
      record: { value: record, ingestedMicros: ingested },
    }
    waiting[from].push(toPending(consumer, incoming, { from, rank: 0, parkedMicros: parked, repeated }))
  }
  return new Map(names.map((name, index) => [nameOf(name), lists[index] as Waiting]))
}

/** Parks events from the log, numbered in the order given. */
export async function addWaiting(
  sql: Sql,
  consumerId: number,
  events: readonly Pending[],
  early: boolean,
): Promise<void> {
  if (events.length === 0) return
  // Whatever the ordering is now, since it may be by version when their turn comes.
  const versions = events.map(({ envelope, repeated }) =>
    repeated ? undefined : envelope.version?.toString(),
  )
  // One value for all the records, because `pg` would send an array of them as hexadecimal text.
  const starts = [1]
  for (const { record } of events.slice(0, -1)) starts.push((starts.at(-1) as number) + record.value.length)
  await sql`
    insert into evenkeel.waiting (
      consumer_id, early, parked_micros,
      identity, fingerprint, ingested_micros, epoch, version, repeated, stream, key, source, event_id, type, record
    )
    select ${consumerId}, ${early}, evenkeel.now_micros(),
           identity, fingerprint, ingested, epoch, version, repeated, stream, key, source, id, type,
           substr(${Buffer.concat(events.map(({ record }) => record.value))}::bytea, start, bytes)
    from unnest(
      ${events.map(({ identity }) => identity)}::uuid[],
      ${events.map(({ fingerprint }) => fingerprint)}::uuid[],
      ${events.map(({ record }) => record.ingestedMicros)}::bigint[],
      ${events.map(({ envelope }, at) => versions[at] && String(envelope.epoch))}::bigint[],
      ${versions}::bigint[],
      ${events.map(({ repeated }) => String(repeated))}::boolean[],
      ${events.map(({ stream }) => stream.name)}::text[],
      ${events.map(({ key }) => key)}::text[],
      ${events.map(({ envelope }) => envelope.source)}::text[],
      ${events.map(({ envelope }) => envelope.id)}::text[],
      ${events.map(({ envelope }) => envelope.type)}::text[],
      ${starts}::int[],
      ${events.map(({ record }) => record.value.length)}::int[]
    ) with ordinality
      as given (identity, fingerprint, ingested, epoch, version, repeated, stream, key, source, id, type, start, bytes, place)
    order by place`
}

/** Moves events out of their backlogs, to wait for a missing version. */
export async function markEarly(sql: Sql, consumerId: number, events: readonly Pending[]): Promise<void> {
  if (events.length === 0) return
  await sql`
    update evenkeel.waiting set early = true, parked_micros = evenkeel.now_micros()
    where identity = any(${events.map(({ identity }) => identity)}::uuid[]) and consumer_id = ${consumerId}`
}

export async function removeWaiting(
  sql: Sql,
  consumerId: number,
  identities: readonly string[],
): Promise<void> {
  if (identities.length === 0) return
  await sql`delete from evenkeel.waiting where identity = any(${identities}::uuid[]) and consumer_id = ${consumerId}`
}
