import type { Sql } from '../database/database.js'
import { formatTime } from '../event/time.js'
import type { Signed } from '../signature.js'

export const EFFECT_STATES = ['pending', 'sending', 'behind', 'failed', 'cancelled'] as const

/** An effect that has not been delivered. */
export interface QueuedEffect {
  /** Rises with each effect. Pass the last one as `after` for the next page. */
  number: number
  name: string
  businessKey: string
  idempotencyKey: string
  /** Null for what a producer published. */
  consumer: string | null
  key: string | null
  /** `behind` waits for an earlier effect of its name and key. */
  state: (typeof EFFECT_STATES)[number]
  attempts: number
  /** Why the last attempt failed. */
  error: string | null
  /** When it was queued, or was first due if that is later. */
  since: string
  /** For a pending one, when it is tried next. */
  dueAt: string | null
  /** As JSON text, cut off after 4,096 characters. */
  payload: string
  cancelled: Signed | null
}

export interface EffectFilter {
  name?: string
  state?: QueuedEffect['state']
  key?: string
}

type Row = Omit<QueuedEffect, 'since' | 'dueAt' | 'cancelled'> & {
  since: number
  due: number
  cancelledAt: number
  by: string
  note: string | null
}

/** Oldest first. Cancelled ones are listed only when they are asked for. */
export async function listEffects(
  sql: Sql,
  { name, state, key, after, limit }: EffectFilter & { after: number; limit: number },
): Promise<QueuedEffect[]> {
  const rows = await sql<Row>`
    select number::float8, e.name, business_key as "businessKey", replace(e.id::text, '-', '') as "idempotencyKey",
           c.name as consumer, key, state, attempts, error, since_micros::float8 as since, due_micros::float8 as due,
           left(payload, 4096) as payload, cancelled_micros::float8 as "cancelledAt", cancelled_by as by, note
    from evenkeel.effects e left join evenkeel.consumers c on c.id = consumer_id
    where e.number > ${after} and coalesce(state = ${state}, state <> 'cancelled')
      and (${name}::text is null or e.name = ${name}) and (${key}::text is null or key = ${key})
    order by e.number limit ${limit}`
  return rows.map(({ due, cancelledAt, by, note, ...row }) => ({
    ...row,
    since: formatTime(row.since),
    dueAt: row.state === 'pending' ? formatTime(due) : null,
    cancelled: row.state === 'cancelled' ? { by, note, at: formatTime(cancelledAt) } : null,
  }))
}
