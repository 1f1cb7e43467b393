// A stall or a late effect has no moment at which it arises, and so no row to be announced by.
// Each is given one here for as long as it holds, so that all processes together announce it once.

import { Bell } from '../bell.js'
import type { Registered } from '../consumer/registration.js'
import type { Sql } from '../database/database.js'
import { ownerIds, PRODUCER } from '../effects/outbox.js'
import { readMembers } from '../log/lease.js'
import { keepGoing, type Surroundings } from '../worker/loop.js'
import type { Worker } from '../worker/worker.js'
import type { Alert } from './alert.js'
import { stallAlerts } from './current.js'
import { lateEffectAlerts } from './effect-alerts.js'

const LOOK_EVERY_MS = 5000

interface Condition extends Alert {
  ownerId: number
  /** Who announces it. */
  consumerId: number
}

export function watchConditions({ store, logger }: Surroundings, consumers: readonly Registered[]): Worker {
  const bell = new Bell()
  const stopping = new AbortController()
  async function look(): Promise<number> {
    await store.transaction(async (sql) =>
      noteConditions(sql, consumers, await readConditions(sql, consumers)),
    )
    return LOOK_EVERY_MS
  }
  const running = keepGoing(look, { job: 'alert watch', bell, logger, stop: stopping.signal })
  return {
    stop() {
      stopping.abort()
      bell.ring()
      return running
    },
  }
}

async function readConditions(sql: Sql, consumers: readonly Registered[]): Promise<Condition[]> {
  const late = await lateEffectAlerts(sql)
  const conditions: Condition[] = []
  for (const [index, { id, name }] of consumers.entries()) {
    const stalls = stallAlerts(await readMembers(sql, name)).map((alert) => ({ ...alert, ownerId: id }))
    // What a producer publishes is no consumer's, so the first one tells of it.
    const own = late.filter(({ ownerId }) => ownerId === id || (ownerId === PRODUCER && index === 0))
    conditions.push(...[...stalls, ...own].map((alert) => ({ ...alert, consumerId: id })))
  }
  return conditions
}

/** One that has ended keeps its row until it has been told. */
async function noteConditions(
  sql: Sql,
  consumers: readonly Registered[],
  conditions: readonly Condition[],
): Promise<void> {
  await sql`
    with holding as (
      select * from unnest(
        ${conditions.map(({ ownerId }) => ownerId)}::int[],
        ${conditions.map(({ kind }) => kind)}::text[],
        ${conditions.map(({ subject = '' }) => subject)}::text[],
        ${conditions.map(({ message }) => message)}::text[],
        ${conditions.map(({ consumerId }) => consumerId)}::int[]
      ) as given (owner_id, kind, subject, message, consumer_id)
    ), ended as (
      delete from evenkeel.conditions
      where owner_id = any(${ownerIds(consumers)}::int[]) and alert_micros is null
        and (owner_id, kind, subject) not in (select owner_id, kind, subject from holding)
    )
    insert into evenkeel.conditions (owner_id, kind, subject, message, consumer_id)
    select * from holding order by owner_id, kind, subject on conflict do nothing`
}
