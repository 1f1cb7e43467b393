import type { App } from '../app.js'
import { onlyRow, type Sql } from '../database/database.js'
import { ownerIds } from './outbox.js'
import { publicationName } from './publications.js'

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
  /** Those that are due. One with an `at`, and so without a lane, is not while effects are held. */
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
  const consumerIds = ownerIds(consumers)
  return onlyRow(
    await sql<Publishing>`
      select count(*)::float8 as waiting, min(number)::float8 as first, max(number)::float8 as last,
             (select sum(delivered)::float8 from evenkeel.effect_names where name = any(${names}::text[])) as delivered
      from evenkeel.effects e
      where name = any(${names}::text[]) and consumer_id = any(${consumerIds}::int[])
        and state <> 'cancelled' and since_micros <= evenkeel.now_micros()
        and (lane is not null or not exists (select from evenkeel.effect_holds where released_micros is null))`,
  )
}

/** Whether an event that was due in the stream by that time is still in the outbox. One that is behind has an older one before it. */
export async function awaitsPublishing(sql: Sql, stream: string, byMicros: number): Promise<boolean> {
  const rows = await sql`
    select from evenkeel.effects
    where name = ${publicationName(stream)} and due_micros is not null and since_micros <= ${byMicros} limit 1`
  return rows.length > 0
}
