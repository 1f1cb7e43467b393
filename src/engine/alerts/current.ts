import type { Registered } from '../consumer/registration.js'
import type { Sql } from '../database/database.js'
import { isFatal, type Store } from '../database/store.js'
import { hasCode, messageOf } from '../errors.js'
import { describeQueues, type QueueId } from '../parking/listing.js'
import {
  type Alert,
  type LossNotice,
  lossAlerts,
  NAMED_KEYS,
  parkedAlerts,
  type SetAsideSum,
  setAsideAlert,
} from './alert.js'

/** How long what was set aside or lost stays an alert. */
const ALERT_DAYS = 7

/** The engine's alerts that hold now. They are read from the state itself, so none can be left raised. */
export async function engineAlerts(sql: Sql, { id, consumer }: Registered): Promise<Alert[]> {
  const losses = await sql<LossNotice>`
    select topic, detail, waiting from evenkeel.losses
    where consumer_id = ${id} and accepted_by is null
      and (waiting or at_micros > evenkeel.now_micros() - ${ALERT_DAYS * 86_400e6})
    order by number desc`
  const alerts = lossAlerts(consumer.name, losses)
  for (const { name: stream, gaps } of consumer.streams) {
    for (const [reason, ageMs] of [
      ['gap', gaps.alertAfterMs],
      ['reset', 0],
      ['failed', 0],
    ] as const) {
      const stuck = await sql<QueueId & { total: number }>`
        with stuck as not materialized (
          select * from evenkeel.queues
          where (reason, consumer_id, stream) = (${reason}, ${id}, ${stream})
            and since_micros <= evenkeel.now_micros() - ${ageMs * 1000} and due_micros is null
        )
        select consumer_id as "consumerId", stream, key, (select count(*)::int from stuck) as total
        from stuck order by since_micros limit ${NAMED_KEYS}`
      alerts.push(...parkedAlerts(await describeQueues(sql, stuck), stuck[0]?.total ?? 0))
    }
  }

  const sums = await sql<SetAsideSum>`
    select kind, count, key, source, event_id as id, error
    from (
      select count(*)::int, max(number) as number from evenkeel.set_aside
      where consumer_id = ${id} and kind in ('conflict', 'stale', 'dead-letter')
        and at_micros > evenkeel.now_micros() - ${ALERT_DAYS * 86_400e6}
      group by kind
    ) sums join evenkeel.set_aside using (number)
    order by kind`
  return [...alerts, ...sums.map((sum) => setAsideAlert(sum, `in the last ${ALERT_DAYS} days`))]
}

/** What the consumer's processes say keeps them from reading, each cause once. */
export function stallAlerts(members: readonly { trouble: string | null }[]): Alert[] {
  const troubles = new Set(members.flatMap(({ trouble }) => trouble ?? []))
  return [...troubles].map((message) => ({ kind: 'stalled', message }))
}

/** A fault in a consumer's own query must not hide the rest of the status. */
export async function ownAlerts(store: Store, registered: Registered): Promise<Alert[]> {
  const { alerts } = registered.consumer
  try {
    return alerts ? await store.transaction(alerts, { scope: registered, readOnly: true }) : []
  } catch (error) {
    if (isFatal(error) || hasCode(error, 'database-unavailable')) throw error
    return [
      { kind: 'alerts-failed', message: `The consumer's alerts could not be read: ${messageOf(error)}` },
    ]
  }
}
