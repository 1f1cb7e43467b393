import type { RaisedAlert } from './alerts/alert.js'
import { engineAlerts, ownAlerts, stallAlerts } from './alerts/current.js'
import { effectAlerts } from './alerts/effect-alerts.js'
import type { App } from './app.js'
import type { Mode } from './consumer/consumer.js'
import { type Finding, readFindings } from './consumer/findings.js'
import { readPositions } from './consumer/positions.js'
import type { Registered } from './consumer/registration.js'
import { ONE_MOMENT, type Sql } from './database/database.js'
import type { Store } from './database/store.js'
import { countEffects, type EffectCounts, readPublishing } from './effects/counts.js'
import type { Ordering } from './event/stream.js'
import { readMembers } from './log/lease.js'
import type { Log } from './log/log.js'
import { PARKING_REASONS, type ParkingReason } from './parking/queue.js'
import { type Counts, countUnread, readCounts } from './signals/readings.js'

const HOTTEST_KEYS = 10
/** The hottest keys are judged by at most this many batches, within the last minute. */
const RECENT_BATCHES = 1000

export interface ConsumerStatus extends Counts {
  name: string
  mode: Mode
  streams: { name: string; ordering: Ordering }[]
  /** Events that it has not read, or has throttled. */
  lag: number
  /** Processes that run it now. */
  workers: number
  /** How many keys are parked for each reason. */
  parked: Record<ParkingReason, number>
  /** For each reason, how long the oldest of them has been, or 0. */
  parkedSeconds: Record<ParkingReason, number>
  /** Empty under `enforce`. */
  findings: Finding[]
}

export interface HotKey {
  consumer: string
  key: string
  /** Its events in the latest batches. It is a floor, since a batch notes only its five busiest keys. */
  handled: number
  /** Its events that are throttled. */
  waiting: number
}

export interface Status {
  store: 'embedded' | 'postgresql'
  /** Where events wait for their consumers. `postgresql` is the store itself, also an embedded one. */
  log: Log['kind']
  /** 0 when all that was acknowledged, and every event that it published, is settled or parked for a reason other than `throttled`. */
  lag: number
  /** Parked keys, whatever the reason. */
  parked: number
  alerts: RaisedAlert[]
  /** The ten keys with the most events handled lately or throttled. */
  hotKeys: HotKey[]
  consumers: ConsumerStatus[]
  effects: EffectCounts[]
}

export async function readStatus(
  store: Store,
  log: Log,
  app: App,
  consumers: readonly Registered[],
): Promise<Status> {
  const [{ positions, states, publishing, ends }, outbox] = await Promise.all([
    readFlow(store, log, app, consumers),
    store.transaction(async (sql) => ({ counts: await countEffects(sql), alerts: await effectAlerts(sql) })),
  ])

  const statuses = states.map(({ registered, status }) => ({
    ...status,
    lag: status.lag + countUnread(registered, positions, ends),
  }))
  return {
    store: store.kind,
    log: log.kind,
    lag: statuses.reduce((sum, { lag }) => sum + lag, publishing.waiting),
    parked: statuses.flatMap(({ parked }) => Object.values(parked)).reduce((sum, count) => sum + count, 0),
    alerts: [...states.flatMap(({ alerts }) => alerts), ...outbox.alerts],
    hotKeys: states
      .flatMap(({ hotKeys }) => hotKeys)
      .sort((a, b) => b.handled + b.waiting - a.handled - a.waiting)
      .slice(0, HOTTEST_KEYS),
    consumers: statuses,
    effects: outbox.counts,
  }
}

interface State extends Pick<Status, 'alerts' | 'hotKeys'> {
  registered: Registered
  /** Its lag is as yet only what is throttled. */
  status: ConsumerStatus
}

/** In the order in which an event passes them, and then what it publishes, so that lag is never understated. */
async function readFlow(store: Store, log: Log, app: App, consumers: readonly Registered[]) {
  const positions = await store.transaction((sql) => readPositions(sql, consumers))
  const states: State[] = []
  for (const registered of consumers) states.push(await readState(store, registered))
  const publishing = await store.transaction((sql) => readPublishing(sql, app, consumers))
  return { positions, states, publishing, ends: await log.ends() }
}

async function readState(store: Store, registered: Registered): Promise<State> {
  const { id, name, consumer } = registered
  const { members, queues, counts, findings, alerts, hotKeys } = await store.transaction(
    async (sql) => ({
      members: await readMembers(sql, name),
      queues: await countQueues(sql, registered),
      counts: await readCounts(sql, id),
      findings: consumer.mode === 'enforce' ? [] : await readFindings(sql, id),
      alerts: await engineAlerts(sql, registered),
      hotKeys: await readHotKeys(sql, id),
    }),
    ONE_MOMENT,
  )
  const { throttledEvents: lag, ...parking } = queues
  const streams = consumer.streams.map(({ name, ordering }) => ({ name, ordering }))
  const raised = [...stallAlerts(members), ...alerts, ...(await ownAlerts(store, registered))]
  return {
    registered,
    status: {
      name,
      mode: consumer.mode,
      streams,
      lag,
      workers: members.length,
      ...counts,
      ...parking,
      findings,
    },
    alerts: raised.map((alert) => ({ consumer: name, ...alert })),
    hotKeys: hotKeys.map((hot) => ({ consumer: name, ...hot })),
  }
}

type Queues = Pick<ConsumerStatus, 'parked' | 'parkedSeconds'> & { throttledEvents: number }

async function countQueues(sql: Sql, { id, streams }: Registered): Promise<Queues> {
  const rows = await sql<{ reason: ParkingReason; keys: number; seconds: number; events: number }>`
    select reason, count(*)::int as keys, greatest(evenkeel.now_micros() - min(since_micros), 0)::float8 / 1e6 as seconds,
           coalesce(sum(waiting) filter (where reason = 'throttled' and stream = any(${streams}::text[])), 0)::float8 as events
    from evenkeel.queues where consumer_id = ${id} group by reason`
  const rowOf = (reason: ParkingReason) => rows.find((row) => row.reason === reason)
  const byReason = (figure: 'keys' | 'seconds') =>
    Object.fromEntries(
      PARKING_REASONS.map((reason) => [reason, rowOf(reason)?.[figure] ?? 0]),
    ) as Queues['parked']
  return {
    parked: byReason('keys'),
    parkedSeconds: byReason('seconds'),
    throttledEvents: rowOf('throttled')?.events ?? 0,
  }
}

function readHotKeys(sql: Sql, consumerId: number): Promise<Omit<HotKey, 'consumer'>[]> {
  return sql<Omit<HotKey, 'consumer'>>`
    select key, sum(handled)::float8 as handled, sum(waiting)::float8 as waiting
    from (
      select key collate "C", value::int as handled, 0 as waiting
      from (
        select processed_at, hottest from evenkeel.journal where consumer_id = ${consumerId}
        order by position desc limit ${RECENT_BATCHES}
      ) recent, json_each_text(hottest)
      where processed_at > now() - interval '1 minute'
      union all
      select key, 0, waiting from evenkeel.queues where reason = 'throttled' and consumer_id = ${consumerId}
    ) keys
    group by key order by sum(handled + waiting) desc, key limit ${HOTTEST_KEYS}`
}
