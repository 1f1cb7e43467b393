import type { Registered } from '../consumer/registration.js'
import type { Sql } from '../database/database.js'
import { chooseIndexByOrder } from '../database/planner.js'
import { nowMicros } from '../database/store.js'
import { Declarations } from '../effects/declarations.js'
import { queueEffects } from '../effects/outbox.js'
import { groupBy } from '../group-by.js'
import { outlineOf } from '../logger.js'
import { describeQueues, type QueueId } from '../parking/listing.js'
import type { ParkingReason } from '../parking/queue.js'
import { within } from '../within.js'
import { POLL_MS, type Round, type Surroundings } from '../worker/loop.js'
import {
  type Alert,
  type LossNotice,
  lossAlerts,
  NAMED_KEYS,
  parkedAlerts,
  type SetAsideSum,
  setAsideAlert,
} from './alert.js'
import { type EffectTrouble, failedEffectsAlert } from './effect-alerts.js'

const ROWS_AT_ONCE = 5000
const AGAIN_AFTER_MICROS = 60e6

/** The messages of these kinds end in an error, which may quote a payload. */
const LOGGED_AS: Partial<Record<string, string>> = {
  failed: 'An event has failed its last attempt. "evenkeel parked" has the error.',
  'dead-letter': 'Records could not be read. "evenkeel parked dead-letters" has them.',
  'effect-failed': 'Effects have failed their last attempt. "evenkeel effects" has the errors.',
  'effect-late': 'Effects are late. "evenkeel effects" says why.',
}

/**
 * Tells the log and the app of each new alert, at least once. A row is claimed by putting its alert
 * off for a minute, and marked only when it has been told, so a crash or a failing callback repeats it.
 * The effects that the app declares are queued with the mark, and so not repeated.
 */
export function announcer({ store, logger }: Surroundings, registered: Registered): Round {
  const { id, name: consumer, app } = registered
  return async () => {
    const { alerts, until } = await store.transaction((sql) => claim(sql, registered))
    const declarations = new Declarations(app, consumer)
    const { effect, publish } = declarations
    const telling = alerts.map(({ message, ...alert }) => {
      logger.error({ consumer, ...alert }, LOGGED_AS[alert.kind] ?? message)
      return within(registered.consumer.timeoutMs, 'onAlert', () =>
        app.onAlert?.({ consumer, ...alert, message }, { effect, publish }),
      )
    })
    await Promise.allSettled(telling)
    const failure = await Promise.all([...telling, declarations.check()]).then(() => undefined, outlineOf)
    if (failure !== undefined)
      logger.error({ consumer, error: failure }, 'onAlert failed, and will be called again')
    else if (alerts.length > 0) {
      await store.transaction(async (sql) => {
        await queueEffects(sql, app, id, declarations.of() ?? [])
        await markTold(sql, id, until)
      })
    }
    return 2 * POLL_MS
  }
}

async function claim(
  sql: Sql,
  { id: consumerId, name }: Registered,
): Promise<{ alerts: Alert[]; until: number }> {
  const until = (await nowMicros(sql)) + AGAIN_AFTER_MICROS
  await chooseIndexByOrder(sql)
  const putOff = <Row>(table: string, columns: string) =>
    sql.query<Row>(
      `update evenkeel.${table} set alert_micros = $2 where ctid = any(array(
         select ctid from evenkeel.${table} where consumer_id = $1 and alert_micros <= evenkeel.now_micros()
         order by alert_micros limit ${ROWS_AT_ONCE} for update skip locked
       )) returning ${columns}`,
      [consumerId, until],
    )
  const queues = await putOff<QueueId & { reason: ParkingReason }>(
    'queues',
    'consumer_id as "consumerId", stream, key, reason',
  )
  const records = await putOff<Omit<SetAsideSum, 'count'> & { number: number }>(
    'set_aside',
    'number::float8, kind, key, source, event_id as id, error',
  )

  const alerts = lossAlerts(name, await putOff<LossNotice>('losses', 'topic, detail, waiting'))
  for (const alike of groupBy(queues, ({ reason }) => reason).values()) {
    alerts.push(...parkedAlerts(await describeQueues(sql, alike.slice(0, NAMED_KEYS)), alike.length))
  }
  for (const alike of groupBy(records, ({ kind }) => kind).values()) {
    const latest = alike.reduce((a, b) => (b.number > a.number ? b : a))
    alerts.push(setAsideAlert({ ...latest, count: alike.length }, 'since the last alert'))
  }
  const effects = await putOff<EffectTrouble>('effects', 'name, business_key as "businessKey", error')
  for (const alike of groupBy(effects, ({ name }) => name).values())
    alerts.push(
      failedEffectsAlert({ ...(alike[0] as EffectTrouble), count: alike.length }, 'since the last alert'),
    )
  for (const { subject, ...alert } of await putOff<Alert>('conditions', 'kind, subject, message'))
    alerts.push(subject ? { ...alert, subject } : alert)
  return { alerts, until }
}

/** A queue that is locked is having its turn, and waiting for it here could deadlock. It may be told twice. */
async function markTold(sql: Sql, consumerId: number, until: number): Promise<void> {
  await chooseIndexByOrder(sql)
  for (const table of ['queues', 'set_aside', 'losses', 'effects', 'conditions']) {
    // By `between`, since `=` would leave nothing to order by.
    await sql.query(
      `update evenkeel.${table} set alert_micros = null where ctid = any(array(
         select ctid from evenkeel.${table} where consumer_id = $1 and alert_micros between $2 and $2
         order by alert_micros for update skip locked
       ))`,
      [consumerId, until],
    )
  }
}
