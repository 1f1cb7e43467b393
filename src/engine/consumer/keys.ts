import type { Sql } from '../database/database.js'
import type { QueueName } from '../parking/queue.js'

// A key's row makes one transaction its writer. Owning a partition is not enough, since a key can also
// come by another stream, or have a turn from its queue. Rows serve as locks because advisory ones run out.

/**
 * Locks the keys that can take new events now, and returns the others. It waits for no handler: a key
 * that another transaction holds is left out, and so is one with a backlog, which its queue's turns need.
 */
export async function lockFreeKeys(
  sql: Sql,
  consumerId: number,
  names: readonly QueueName[],
): Promise<Set<string>> {
  const busy = await sql<{ key: string }>`
    with given as (
      select stream, key collate "C" as key
      from unnest(${names.map(({ stream }) => stream)}::text[], ${names.map(({ key }) => key)}::text[]) as g (stream, key)
    ), free as (
      select distinct key from given
      where 'gap' = coalesce((
        select reason from evenkeel.queues q
        where (q.consumer_id, q.key, q.stream) = (${consumerId}, given.key, given.stream)
      ), 'gap')
    ), locked as (
      select key from free, lateral (
        select from evenkeel.keys k where (k.consumer_id, k.key) = (${consumerId}, free.key) for no key update skip locked
      ) k
    ), made as (
      insert into evenkeel.keys (consumer_id, key)
      select ${consumerId}, key from (select key from free except select key from locked) rest order by key
      on conflict do nothing
      returning key
    )
    select key from given except select key from locked except select key from made`
  return new Set(busy.map(({ key }) => key))
}

/** Locks keys that exist, and waits for any turn that they are having. */
export async function lockKeys(sql: Sql, consumerId: number, keys: readonly string[]): Promise<void> {
  await sql`
    select from evenkeel.keys where consumer_id = ${consumerId} and key = any(${keys}::text[])
    order by key for no key update`
}
