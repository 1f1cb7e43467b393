import type { Registered } from '../consumer/registration.js'
import { onlyRow, type Sql } from '../database/database.js'
import type { Store } from '../database/store.js'
import type { Position } from '../log/log.js'
import { type Condition, passing } from './progress.js'

/** The condition that all before these ends is read, and that none of it is still throttled. Later events do not count. */
export function caughtUp(
  store: Store,
  consumers: readonly Registered[],
  ends: readonly Position[],
): Condition {
  const read = passing(ends)
  let lastArrival: string | undefined
  return async (slowest) => {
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
