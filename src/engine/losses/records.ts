// Kafka can lose records that a consumer has not read. Each such loss is kept on record, and alerted.

import { advance } from '../consumer/positions.js'
import type { Sql } from '../database/database.js'
import { formatTime } from '../event/time.js'
import type { Break } from '../log/log.js'
import type { Placement } from '../log/placement.js'
import { type Signature, type Signed, storableSignature } from '../signature.js'

export const LOSS_KINDS = ['expired', 'truncated', 'replaced'] as const

/** A part of a topic that is gone, and that a consumer had not read, or may not have. */
export interface Loss {
  /** Rises with each loss. Pass the last one as `before` for the next page. */
  number: number
  consumer: string
  stream: string
  /** `expired`: deleted unread. `truncated`: the broker lost its newest records. `replaced`: the topic is another now. */
  kind: (typeof LOSS_KINDS)[number]
  topic: string
  /** These three are null for a whole topic. `from` and `to` are the first and the last offset. */
  partition: number | null
  from: number | null
  to: number | null
  detail: string
  at: string
  /** The partition stands still until an operator accepts the loss. */
  waiting: boolean
  accepted: Signed | null
}

/** What a consumer's position ran into, in a sentence. */
function describeBreak({ kind, topic, at: { partition, offset }, resume }: Break): string {
  const place = `partition ${partition} of topic ${topic}`
  return kind === 'expired'
    ? `Offsets ${offset} to ${resume.offset - 1} of ${place} were deleted before they were read.`
    : `The broker has lost the newest records of ${place}, which had been read up to offset ${offset - 1}. It is read again from ${resume.offset}. Any beyond what was read are lost.`
}

/**
 * Going back skips nothing, so a truncated partition goes on at once. An expired one waits, and its
 * record grows with what is deleted meanwhile. Throws `PositionMoved` if the break is not where the consumer is.
 */
export async function recordBreak(sql: Sql, consumerId: number, found: Break): Promise<void> {
  const { kind, topic, at, resume } = found
  const waiting = kind === 'expired'
  await advance(sql, consumerId, [{ from: at, to: waiting ? at : { ...at, ...resume }, records: [] }])
  await sql`
    insert into evenkeel.losses
      (consumer_id, kind, stream, topic, topic_id, partition, first_offset, end_offset, waiting, detail)
    values (
      ${consumerId}, ${kind}, ${at.stream}, ${topic}, ${at.topicId}, ${at.partition},
      ${Math.min(at.offset, resume.offset)}, ${Math.max(at.offset, resume.offset)}, ${waiting}, ${describeBreak(found)}
    )
    on conflict (consumer_id, stream, topic_id, partition) where waiting
    do update set end_offset = excluded.end_offset, detail = excluded.detail
    where losses.end_offset < excluded.end_offset`
}

/** `fate` says what became of the topic. A partition that waited in it has nothing left to wait for. */
export async function recordReplacement(
  sql: Sql,
  { stream, topic, topicId }: Placement,
  fate: string,
): Promise<void> {
  const detail = `Topic ${topic} ${fate}. Anything that was still unread in it is lost.`
  await sql`update evenkeel.losses set waiting = false where waiting and (stream, topic_id) = (${stream}, ${topicId})`
  await sql`
    insert into evenkeel.losses (consumer_id, kind, stream, topic, topic_id, waiting, detail)
    select distinct consumer_id, 'replaced', stream, ${topic}, topic_id, false, ${detail}
    from evenkeel.positions where (stream, topic_id) = (${stream}, ${topicId})`
}

/** Moves the consumer past each loss that it waits at, and returns their numbers. */
export async function acceptLosses(sql: Sql, consumerId: number, signature: Signature): Promise<number[]> {
  const { by, note } = storableSignature(signature)
  // Positions before losses, as `recordBreak` takes them.
  await sql`
    select from evenkeel.positions
    where (consumer_id, stream, topic_id, partition) in (
      select consumer_id, stream, topic_id, partition from evenkeel.losses where waiting and consumer_id = ${consumerId}
    )
    order by stream, partition for no key update`
  const rows = await sql<{ number: number }>`
    with accepted as (
      update evenkeel.losses
      set waiting = false, alert_micros = null, accepted_micros = evenkeel.now_micros(),
          accepted_by = ${by}, note = ${note}
      where waiting and consumer_id = ${consumerId}
      returning *
    ), moved as (
      update evenkeel.positions p set next_offset = a.end_offset, leader_epoch = -1
      from accepted a
      where (p.consumer_id, p.stream, p.topic_id, p.partition, p.next_offset)
          = (a.consumer_id, a.stream, a.topic_id, a.partition, a.first_offset)
    )
    select number::float8 from accepted`
  return rows.map(({ number }) => number)
}

type Row = Omit<Loss, 'at' | 'accepted'> & {
  at: number
  acceptedAt: number
  by: string | null
  note: string | null
}

/** Newest first. With `numbers`, only those. */
export async function listLosses(
  sql: Sql,
  consumerIds: readonly number[],
  {
    numbers,
    before = Number.MAX_SAFE_INTEGER,
    limit,
  }: { numbers?: number[]; before?: number; limit?: number },
): Promise<Loss[]> {
  const rows = await sql<Row>`
    select number::float8, name as consumer, stream, kind, topic, partition, first_offset::float8 as from,
           (end_offset - 1)::float8 as to, detail, at_micros::float8 as at, waiting,
           accepted_micros::float8 as "acceptedAt", accepted_by as by, note
    from evenkeel.losses l join evenkeel.consumers on consumers.id = consumer_id
    where consumer_id = any(${consumerIds}::int[]) and l.number < ${before}
      and (${numbers}::bigint[] is null or l.number = any(${numbers}::bigint[]))
    order by l.number desc limit ${limit}`
  return rows.map(({ acceptedAt, by, note, ...row }) => ({
    ...row,
    at: formatTime(row.at),
    accepted: by === null ? null : { by, note, at: formatTime(acceptedAt) },
  }))
}
