import type { Sql } from '../database/database.js'
import { formatTime } from '../event/time.js'
import { type Signature, type Signed, storableSignature } from '../signature.js'
import type { Action } from './actions.js'
import type { ParkingReason, QueueName } from './queue.js'

/** The record of one action on one parked key. */
export interface Decision extends QueueName, Signed {
  /** Rises with each decision. Pass the last one as `before` for the next page. */
  number: number
  consumer: string
  action: Action
  /** Why the key was parked. */
  reason: ParkingReason
  /** What was skipped, discarded, accepted or retried. */
  detail: string
}

export async function recordDecisions(
  sql: Sql,
  consumerId: number,
  action: Action,
  signature: Signature,
  made: readonly Pick<Decision, 'stream' | 'key' | 'reason' | 'detail'>[],
): Promise<Omit<Decision, 'consumer'>[]> {
  const { by, note } = storableSignature(signature)
  const rows = await sql<Omit<Decision, 'consumer' | 'at'> & { at: number }>`
    insert into evenkeel.decisions (consumer_id, at_micros, action, decided_by, note, stream, key, reason, detail)
    select ${consumerId}, evenkeel.now_micros(), ${action}, ${by}, ${note}, *
    from unnest(
      ${made.map(({ stream }) => stream)}::text[],
      ${made.map(({ key }) => key)}::text[],
      ${made.map(({ reason }) => reason)}::text[],
      ${made.map(({ detail }) => detail)}::text[]
    )
    returning number::float8, stream, key, action, reason, detail, decided_by as by, note, at_micros::float8 as at`
  return rows.map((row) => ({ ...row, at: formatTime(row.at) }))
}

/** Newest first. With `keys`, only theirs. */
export async function listDecisions(
  sql: Sql,
  consumerIds: readonly number[],
  { keys, before = Number.MAX_SAFE_INTEGER, limit }: { keys?: string[]; before?: number; limit: number },
): Promise<Decision[]> {
  const rows = await sql<Omit<Decision, 'at'> & { at: number }>`
    select number::float8, name as consumer, stream, key, action, reason, detail, decided_by as by, note,
           at_micros::float8 as at
    from evenkeel.decisions d join evenkeel.consumers on consumers.id = consumer_id
    where consumer_id = any(${consumerIds}::int[]) and d.number < ${before}
      and (${keys}::text[] is null or key = any(${keys}::text[]))
    order by d.number desc limit ${limit}`
  return rows.map((row) => ({ ...row, at: formatTime(row.at) }))
}
