import { recentConflicts } from './consumer/conflicts.js'
import type { Alert } from './consumer/consumer.js'
import { readPositions, type StoredPosition } from './consumer/positions.js'
import type { Registered } from './consumer/registration.js'
import { onlyRow, type Sql } from './database/database.js'
import { isFatal, type Store } from './database/store.js'
import { hasCode, messageOf } from './errors.js'
import { quote } from './event/text.js'
import { type Log, offsetsByPartition, partitionName } from './log/log.js'

const CONFLICT_ALERT_DAYS = 7

type Counts = Record<'applied' | 'refused' | 'repeats' | 'conflicts', number>

export interface ConsumerStatus extends Counts {
  name: string
  /** Events in the log that it has not settled. */
  lag: number
  /** Processes that run it now. */
  workers: number
}

export interface Status {
  store: 'embedded' | 'postgresql'
  /** 0 when every consumer has settled all that was acknowledged. */
  lag: number
  /** Keys that wait for an operator. No key is parked under `arrival` ordering: a failure stops its partition. */
  parked: number
  alerts: (Alert & { consumer: string })[]
  consumers: ConsumerStatus[]
}

export async function readStatus(store: Store, log: Log, consumers: readonly Registered[]): Promise<Status> {
  // Positions before ends, so that lag is never understated.
  const positions = await store.transaction((sql) => readPositions(sql, consumers))
  const ends = offsetsByPartition(await log.ends())
  const workers = await log.workers()

  const status: Status = { store: store.kind, lag: 0, parked: 0, alerts: [], consumers: [] }
  for (const registered of consumers) {
    const { id, name } = registered
    const own = positions.filter(({ consumerId }) => consumerId === id)
    const behind = (position: StoredPosition) => (ends.get(partitionName(position)) ?? 0) - position.offset
    const lag = own.reduce((sum, position) => sum + behind(position), 0)
    const alerts = [
      ...own.filter(({ failure }) => failure).map((position) => stoppedAlert(position, behind(position))),
      ...(await store.transaction((sql) => conflictAlerts(sql, id))),
      ...(await ownAlerts(store, registered)),
    ]
    const counts = await store.transaction((sql) => readCounts(sql, id))
    status.lag += lag
    status.alerts.push(...alerts.map((alert) => ({ consumer: name, ...alert })))
    status.consumers.push({ name, lag, workers: workers.get(name) ?? 0, ...counts })
  }
  return status
}

async function readCounts(sql: Sql, consumerId: number): Promise<Counts> {
  return onlyRow(
    await sql<Counts>`
      select applied::float8, refused::float8, repeats::float8, conflicts::float8
      from evenkeel.consumers where id = ${consumerId}`,
  )
}

function stoppedAlert(position: StoredPosition, count: number): Alert {
  const subject = partitionName(position)
  const message = `Partition ${subject} has been stopped since ${position.failingSince?.toISOString()}. ${position.failure}`
  return { kind: 'partition-stopped', subject, count, message }
}

async function conflictAlerts(sql: Sql, consumerId: number): Promise<Alert[]> {
  const latest = await recentConflicts(sql, consumerId, CONFLICT_ALERT_DAYS)
  if (!latest) return []
  const { count, source, id } = latest
  const message = `Events that reused an identity for other content in the last ${CONFLICT_ALERT_DAYS} days: ${count}. They are kept, not applied. The latest is ${quote(id)} from ${quote(source)}.`
  return [{ kind: 'conflict', count, message }]
}

/** A fault in a consumer's own query must not hide the rest of the status. */
async function ownAlerts(store: Store, registered: Registered): Promise<Alert[]> {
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
