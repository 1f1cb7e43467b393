import type { Sql } from '../database/database.js'
import type { EventStatus } from './result.js'

/** What one consumer has made of an identity so far. */
export interface Entry {
  identity: string
  consumerId: number
  /** Null for a dead letter, which claims no identity, so that a mended copy can still apply. */
  fingerprint: string | null
  status: Exclude<EventStatus, 'conflict'>
  reason: string | null
}

/** For each identity, the inbox's entries come before any dead letters. */
export function findEntries(
  sql: Sql,
  consumerIds: readonly number[],
  identities: readonly string[],
): Promise<Entry[]> {
  // `offset 0` keeps each a probe. With stale statistics a join would scan the inbox.
  return sql<Entry>`
    select replace(wanted::text, '-', '') as identity, consumer_id as "consumerId",
           replace(fingerprint::text, '-', '') as fingerprint, status, reason
    from unnest(${identities}::uuid[]) as wanted,
    lateral (
      select i.consumer_id, fingerprint,
             case when w.key is null then coalesce(status, 'applied')
                  when parked = 'throttled' then 'queued' else 'parked' end as status,
             coalesce(nullif(parked, 'throttled'), reason) as reason
      from evenkeel.inbox i
      left join lateral (
        select key, (
          select reason from evenkeel.queues where (consumer_id, key, stream) = (w.consumer_id, w.key, w.stream)
        ) as parked
        from evenkeel.waiting w where w.identity = wanted and w.consumer_id = i.consumer_id offset 0
      ) w on true
      where i.identity = wanted
      union all
      select distinct consumer_id, null::uuid, 'parked', 'dead-letter' from evenkeel.set_aside
      where identity = wanted and kind = 'dead-letter'
      offset 0
    ) entry
    where consumer_id = any(${consumerIds}::int[])
    order by fingerprint is null`
}
