import type { App } from '../app.js'
import { readPositions, type StoredPosition } from '../consumer/positions.js'
import type { Registered } from '../consumer/registration.js'
import { onlyRow, type Sql } from '../database/database.js'
import type { Store } from '../database/store.js'
import { readPublishing } from '../effects/counts.js'
import { type Log, partitionName } from '../log/log.js'
import { type Condition, passing } from './progress.js'

/** What an event caused cannot be told from later traffic, so under traffic the wait follows this many steps of it. */
const LONGEST_CHAIN = 8

/** The condition that all that is acknowledged now has left the lag, with the events that it publishes in turn. */
export async function caughtUp(
  store: Store,
  log: Log,
  app: App,
  consumers: readonly Registered[],
): Promise<Condition> {
  const publishing = () => store.transaction((sql) => readPublishing(sql, app, consumers))
  let steps = 0
  let before = await publishing()
  let drained = before.last === null ? await logDrained(store, log, consumers) : undefined

  const condition: Condition = async (slowest) => {
    if (!drained) {
      const now = await publishing()
      if (now.first !== null && now.first <= (before.last ?? 0)) return false
      before = now
      drained = await logDrained(store, log, consumers)
    }
    if (!(await drained(slowest))) return false
    const now = await publishing()
    if ((now.waiting === 0 && now.delivered === before.delivered) || ++steps === LONGEST_CHAIN) return true
    before = now
    drained = undefined
    return condition(slowest)
  }
  return condition
}

/** The condition that all that the log holds now is read, and that none of it is still throttled. Later events do not count. */
async function logDrained(store: Store, log: Log, consumers: readonly Registered[]): Promise<Condition> {
  const positions = () => store.transaction((sql) => readPositions(sql, consumers))
  const before = await positions()
  const ends = await log.ends()
  // Where the broker has lost records, a position is past the end and has yet to go back.
  const endOf = new Map(ends.map((end) => [partitionName(end), end.offset]))
  const stranded = new Set(
    before.filter((one) => one.offset > (endOf.get(partitionName(one)) ?? one.offset)).map(placeOf),
  )
  const read = passing(ends)
  let lastArrival: string | undefined
  return async (slowest) => {
    if (stranded.size > 0) {
      if (!(await positions()).some((one) => stranded.has(placeOf(one)))) stranded.clear()
      return false
    }
    if (!(await read(slowest))) return false
    return store.transaction(async (sql) => {
      lastArrival ??= onlyRow(
        await sql<{ number: string }>`select nextval('evenkeel.arrivals')::text as number`,
      ).number
      for (const registered of consumers) if (await anyThrottled(sql, registered, lastArrival)) return false
      return true
    })
  }
}

function placeOf(position: StoredPosition): string {
  return `${position.consumerId} ${partitionName(position)} ${position.offset}`
}

async function anyThrottled(sql: Sql, { id, streams }: Registered, before: string): Promise<boolean> {
  const found = await sql`
    select from evenkeel.queues q
    where reason = 'throttled' and consumer_id = ${id} and stream = any(${streams}::text[]) and ${before} > least(
      (select number from evenkeel.waiting where (consumer_id, key, stream) = (${id}, q.key, q.stream) and not early
       order by number limit 1),
      (select number from evenkeel.waiting where (consumer_id, key, stream) = (${id}, q.key, q.stream) and early
       order by epoch, version limit 1)
    )
    limit 1`
  return found.length > 0
}
