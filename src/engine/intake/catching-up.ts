import { readPositions, type StoredPosition } from '../consumer/positions.js'
import type { Registered } from '../consumer/registration.js'
import { onlyRow, type Sql } from '../database/database.js'
import type { Store } from '../database/store.js'
import { type Log, partitionName } from '../log/log.js'
import { type Condition, passing } from './progress.js'

/** The condition that all that the log holds now is read, and that none of it is still throttled. Later events do not count. */
export async function caughtUp(store: Store, log: Log, consumers: readonly Registered[]): Promise<Condition> {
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
