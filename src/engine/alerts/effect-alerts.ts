import type { Sql } from '../database/database.js'
import { holdAlert, readHold } from '../effects/hold.js'
import { quote } from '../event/text.js'
import type { Alert, RaisedAlert } from './alert.js'

const LATE_AFTER_MINUTES = 5

export interface EffectTrouble {
  name: string
  businessKey: string
  error: string | null
  count: number
}

export function failedEffectsAlert({ name, businessKey, error, count }: EffectTrouble, when: string): Alert {
  const message = `Effects named ${name} that have failed ${when}: ${count}. They wait for an operator, and hold up their keys' later ones. One is ${quote(businessKey)}: ${error}`
  return { kind: 'effect-failed', subject: name, count, message }
}

type LateEffect = Omit<EffectTrouble, 'count'> & { count?: number }

function lateEffectsAlert({ name, businessKey, error, count }: LateEffect): Alert {
  const why =
    error === null ? ', which has not been tried. Check that a process delivers them.' : `: ${error}`
  const counted = count === undefined ? '' : `, ${count} in all`
  const message = `Effects named ${name} have waited over ${LATE_AFTER_MINUTES} minutes${counted}. The first is ${quote(businessKey)}${why}`
  return { kind: 'effect-late', subject: name, count, message }
}

/** Those of the whole store, so that the effects of a consumer that no app runs any more are not forgotten. */
export async function effectAlerts(sql: Sql): Promise<RaisedAlert[]> {
  const hold = await readHold(sql)
  const rows = await sql<EffectTrouble & { consumer: string; failed: boolean }>`
    select coalesce(c.name, '') as consumer, e.name, business_key as "businessKey", error, count, failed
    from (
      select state = 'failed' as failed, count(*)::int, min(number) filter (where state <> 'behind') as number
      from evenkeel.effects
      where state = 'failed'
         or ${!hold} and state <> 'cancelled' and since_micros < evenkeel.now_micros() - ${LATE_AFTER_MINUTES * 60e6}
      group by consumer_id, name, failed
    ) sums
    join evenkeel.effects e using (number) left join evenkeel.consumers c on c.id = consumer_id
    order by failed desc, e.name`
  const alerts = rows.map((row) => ({
    consumer: row.consumer,
    ...(row.failed ? failedEffectsAlert(row, 'so far') : lateEffectsAlert(row)),
  }))
  return hold ? [holdAlert(hold), ...alerts] : alerts
}

/**
 * Those of the whole store, without their counts, so that a look costs the same behind any backlog.
 * An effect of `onAlert` has no key, and is left out: announcing it could queue another like it, without end.
 */
export async function lateEffectAlerts(sql: Sql): Promise<(Alert & { ownerId: number })[]> {
  if (await readHold(sql)) return []
  // Statistics from when the outbox was empty would choose a scan that cannot stop at the first row.
  await sql`set local enable_bitmapscan = off`
  // Hops through the index from each owner and name's oldest effect to the next one's.
  const rows = await sql<LateEffect & { ownerId: number }>`
    with recursive waiting as not materialized (
      select consumer_id, name, since_micros, business_key, error from evenkeel.effects
      where state in ('pending', 'sending') and key is not null
    ), oldest as (
      (select * from waiting order by consumer_id, name, since_micros limit 1)
      union all
      select next.* from oldest, lateral (
        select * from waiting where (consumer_id, name) > (oldest.consumer_id, oldest.name)
        order by consumer_id, name, since_micros limit 1
      ) next
    )
    select consumer_id as "ownerId", name, business_key as "businessKey", error from oldest
    where since_micros < evenkeel.now_micros() - ${LATE_AFTER_MINUTES * 60e6}`
  return rows.map((row) => ({ ownerId: row.ownerId, ...lateEffectsAlert(row) }))
}
