import type { RaisedAlert } from '../alerts/alert.js'
import type { App } from '../app.js'
import { onlyRow, type Sql } from '../database/database.js'
import { quote } from '../event/text.js'
import { formatTime } from '../event/time.js'
import { PRODUCER } from './outbox.js'
import { publicationName } from './publications.js'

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
  cancelled: { by: string; note: string | null; at: string } | null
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

export interface EffectCounts {
  name: string
  /** Queued and neither failed nor cancelled. */
  waiting: number
  failed: number
  cancelled: number
  delivered: number
}

/** For each effect that has ever been queued. */
export function countEffects(sql: Sql): Promise<EffectCounts[]> {
  return sql<EffectCounts>`
    select name, coalesce(waiting, 0)::float8 as waiting, coalesce(failed, 0)::float8 as failed,
           coalesce(cancelled, 0)::float8 as cancelled, coalesce(delivered, 0)::float8 as delivered
    from (select * from evenkeel.effect_names where delivered > 0) known full join (
      select name, count(*) filter (where state not in ('failed', 'cancelled')) as waiting,
             count(*) filter (where state = 'failed') as failed, count(*) filter (where state = 'cancelled') as cancelled
      from evenkeel.effects group by name
    ) queued using (name)
    order by name`
}

/** How far the publishing of events has come. */
export interface Publishing {
  /** Those that are due. */
  waiting: number
  /** The numbers of the first and the last of them. */
  first: number | null
  last: number | null
  delivered: number
}

export async function readPublishing(
  sql: Sql,
  app: App,
  consumers: readonly { id: number }[],
): Promise<Publishing> {
  const names = app.streams.map(({ name }) => publicationName(name))
  const consumerIds = [PRODUCER, ...consumers.map(({ id }) => id)]
  return onlyRow(
    await sql<Publishing>`
      select count(*)::float8 as waiting, min(number)::float8 as first, max(number)::float8 as last,
             (select sum(delivered)::float8 from evenkeel.effect_names where name = any(${names}::text[])) as delivered
      from evenkeel.effects e
      where name = any(${names}::text[]) and consumer_id = any(${consumerIds}::int[])
        and state <> 'cancelled' and since_micros <= evenkeel.now_micros()`,
  )
}

const LATE_AFTER_MINUTES = 5

export interface EffectTrouble {
  name: string
  businessKey: string
  error: string | null
  count: number
}

export function failedEffectsAlert(
  { name, businessKey, error, count }: EffectTrouble,
  when: string,
): Omit<RaisedAlert, 'consumer'> {
  const message = `Effects named ${name} that have failed ${when}: ${count}. They wait for an operator, and hold up their keys' later ones. One is ${quote(businessKey)}: ${error}`
  return { kind: 'effect-failed', subject: name, count, message }
}

function lateEffectsAlert({ name, businessKey, error, count }: EffectTrouble): Omit<RaisedAlert, 'consumer'> {
  const why =
    error === null ? ', which has not been tried. Check that a process delivers them.' : `: ${error}`
  const message = `Effects named ${name} that have waited over ${LATE_AFTER_MINUTES} minutes: ${count}. The first is ${quote(businessKey)}${why}`
  return { kind: 'effect-late', subject: name, count, message }
}

/** Those of the whole store, so that the effects of a consumer that no app runs any more are not forgotten. */
export async function effectAlerts(sql: Sql): Promise<RaisedAlert[]> {
  const rows = await sql<EffectTrouble & { consumer: string; failed: boolean }>`
    select coalesce(c.name, '') as consumer, e.name, business_key as "businessKey", error, count, failed
    from (
      select state = 'failed' as failed, count(*)::int, min(number) filter (where state <> 'behind') as number
      from evenkeel.effects
      where state = 'failed' or state <> 'cancelled' and since_micros < evenkeel.now_micros() - ${LATE_AFTER_MINUTES * 60e6}
      group by consumer_id, name, failed
    ) sums
    join evenkeel.effects e using (number) left join evenkeel.consumers c on c.id = consumer_id
    order by failed desc, e.name`
  return rows.map((row) => ({
    consumer: row.consumer,
    ...(row.failed ? failedEffectsAlert(row, 'so far') : lateEffectsAlert(row)),
  }))
}
