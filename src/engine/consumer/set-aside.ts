import { isUtf8 } from 'node:buffer'
import type { Sql } from '../database/database.js'
import type { EventIdentity } from '../event/envelope.js'
import type { KafkaRecord } from '../event/kafka-binding.js'
import type { Stream } from '../event/stream.js'
import { formatTime } from '../event/time.js'
import type { LogRecord } from '../log/log.js'

export const SET_ASIDE_KINDS = ['conflict', 'stale', 'discarded', 'dead-letter'] as const

/**
 * Why a record will not be applied. `conflict`: it reused an identity for other content. `stale`: its
 * version was passed over. `discarded`: an operator said so. `dead-letter`: it cannot be read.
 */
export type SetAsideKind = (typeof SET_ASIDE_KINDS)[number]

/** A record that is kept whole, and not applied. */
export interface SetAsideRecord {
  /** Rises with each record. Pass the last one as `after` for the next page. */
  number: number
  kind: SetAsideKind
  consumer: string
  stream: string
  /** These three are null where a dead letter does not give them. */
  key: string | null
  source: string | null
  id: string | null
  /** Why a dead letter cannot be read, or why a discarded event had failed. */
  error: string | null
  ingestedAt: string
  /** The record as it was sent. */
  event: string
  /** Its bytes, if they are not UTF-8 text. */
  base64?: string
  /** For a dead letter from Kafka, the rest of its record. */
  kafka?: Origin
}

/** Text, or bytes that are not UTF-8. */
type Bytes = string | { base64: string } | null

interface Origin extends Pick<KafkaRecord, 'topic' | 'partition' | 'offset'> {
  key: Bytes
  headers: Record<string, Bytes>
}

/** A record to set aside, with as much as is known of it. */
export interface Kept {
  stream: Stream
  record: LogRecord
  kafka?: KafkaRecord
  envelope: EventIdentity | undefined
  identity: string | undefined
  fingerprint?: string
  key?: string
  error?: string
}

export async function setAside(
  sql: Sql,
  consumerId: number,
  kind: SetAsideKind,
  kept: readonly Kept[],
): Promise<void> {
  if (kept.length === 0) return
  await sql`
    insert into evenkeel.set_aside (
      consumer_id, kind, at_micros, alert_micros,
      identity, fingerprint, stream, key, source, event_id, error, ingested_micros, record, origin
    )
    select ${consumerId}, ${kind}, evenkeel.now_micros(), evenkeel.now_micros(), * from unnest(
      ${kept.map(({ identity }) => identity)}::uuid[],
      ${kept.map(({ fingerprint }) => fingerprint)}::uuid[],
      ${kept.map(({ stream }) => stream.name)}::text[],
      ${kept.map(({ key }) => key)}::text[],
      ${kept.map(({ envelope }) => envelope?.source)}::text[],
      ${kept.map(({ envelope }) => envelope?.id)}::text[],
      ${kept.map(({ error }) => error)}::text[],
      ${kept.map(({ record }) => record.ingestedMicros)}::bigint[],
      ${kept.map(({ record }) => record.value)}::bytea[],
      ${kept.map(({ kafka }) => kafka && JSON.stringify(originOf(kafka)))}::json[]
    )
    on conflict (identity, consumer_id, fingerprint) where kind = 'conflict' do nothing`
}

function originOf({ topic, partition, offset, key, headers }: KafkaRecord): Origin {
  const shown = (bytes: Buffer | null): Bytes =>
    bytes && (isUtf8(bytes) ? bytes.toString() : { base64: bytes.toString('base64') })
  const named = [...headers].map(([name, bytes]) => [name, shown(bytes)])
  return { topic, partition, offset, key: shown(key), headers: Object.fromEntries(named) }
}

/** Moves parked events out of their queues. What an operator discarded needs no alert. */
export async function setAsideWaiting(
  sql: Sql,
  consumerId: number,
  kind: 'stale' | 'discarded',
  identities: readonly string[],
): Promise<void> {
  if (identities.length === 0) return
  await sql`
    with gone as (
      delete from evenkeel.waiting where identity = any(${identities}::uuid[]) and consumer_id = ${consumerId}
      returning *
    )
    insert into evenkeel.set_aside (
      consumer_id, kind, at_micros, alert_micros,
      identity, fingerprint, stream, key, source, event_id, ingested_micros, record, error
    )
    select consumer_id, ${kind}, evenkeel.now_micros(), case when ${kind === 'stale'} then evenkeel.now_micros() end,
           identity, fingerprint, stream, key, source, event_id, ingested_micros, record,
           (select error from evenkeel.queues q where (q.consumer_id, q.key, q.stream) = (${consumerId}, gone.key, gone.stream))
    from gone order by number`
}

export interface SetAsidePage {
  /** The `number` of the last record of the page before. */
  after?: number
  limit?: number
  /** True starts from the newest. */
  newest?: boolean
}

export async function listSetAside(
  sql: Sql,
  consumerIds: readonly number[],
  { kind, identity, keys }: { kind?: SetAsideKind; identity?: string; keys?: readonly string[] },
  { after, limit, newest }: SetAsidePage & { limit: number },
): Promise<SetAsideRecord[]> {
  const rows = await sql.query<
    Omit<SetAsideRecord, 'ingestedAt' | 'event'> & { ingested: number; record: Buffer }
  >(
    `select number::float8, kind, name as consumer, stream, key, source, event_id as id, error,
            ingested_micros::float8 as ingested, record, origin as kafka
     from evenkeel.set_aside s join evenkeel.consumers on consumers.id = consumer_id
     where consumer_id = any($1::int[]) and ($2::text is null or kind = $2) and ($3::uuid is null or identity = $3)
       and ($4::text[] is null or key = any($4)) and ($5::bigint is null or s.number ${newest ? '<' : '>'} $5)
     order by s.number ${newest ? 'desc' : 'asc'} limit $6`,
    [consumerIds, kind, identity, keys, after, limit],
  )
  return rows.map(({ ingested, record, kafka, ...row }) => ({
    ...row,
    ingestedAt: formatTime(ingested),
    event: record.toString(),
    ...(!isUtf8(record) && { base64: record.toString('base64') }),
    ...(kafka && { kafka }),
  }))
}
