import { type Registered, streamOf } from '../consumer/registration.js'
import type { Sql } from '../database/database.js'
import { chooseIndexByOrder } from '../database/planner.js'
import { nowMicros } from '../database/store.js'
import {
  type DueReason,
  nameOf,
  nextQueue,
  type ParkingReason,
  type Queue,
  type QueueChange,
  type QueueName,
} from './queue.js'

/** The queues that these keys have. `lock` keeps the alerts and asks from marking them meanwhile. */
export function readQueues(
  sql: Sql,
  consumerId: number,
  names: readonly QueueName[],
  lock = false,
): Promise<Queue[]> {
  return sql.query<Queue>(
    `select q.stream, q.key, reason, waiting::float8, since_micros::float8 as "sinceMicros",
            due_micros::float8 as "dueMicros", alert_micros::float8 as "alertMicros",
            asked_micros::float8 as "askedMicros", replace(head::text, '-', '') as head, attempts, error
     from unnest($2::text[], $3::text[]) as w (stream, key),
     lateral (
       select * from evenkeel.queues where (consumer_id, key, stream) = ($1, w.key, w.stream)
       offset 0 ${lock ? 'for update' : ''}
     ) q`,
    [consumerId, names.map(({ stream }) => stream), names.map(({ key }) => key)],
  )
}

/** Locks the keys of up to `limit` due queues, the longest due first, and passes over those that others hold. */
export async function lockDue(
  sql: Sql,
  { id, streams }: Registered,
  reason: DueReason,
  limit: number,
): Promise<Queue[]> {
  const due = await sql<QueueName & { due: number }>`
    select stream, key, due_micros::float8 as due
    from (
      select stream, key, due_micros from evenkeel.queues
      where consumer_id = ${id} and reason = ${reason} and due_micros <= evenkeel.now_micros()
        and stream = any(${streams}::text[])
      order by due_micros limit ${4 * limit + 1000}
    ) q,
    lateral (select from evenkeel.keys k where (k.consumer_id, k.key) = (${id}, q.key) for no key update skip locked) k
    limit ${limit}`
  if (due.length === 0) return []
  // Read again under the locks: another process may just have given one of them its turn.
  const seen = new Map(due.map((queue) => [nameOf(queue), queue.due]))
  const queues = await readQueues(sql, id, due)
  return queues.filter((queue) => queue.reason === reason && queue.dueMicros === seen.get(nameOf(queue)))
}

/** How long it is until a queue is due for this reason, if any will be. */
export async function msUntilDue(
  sql: Sql,
  { id, streams }: Registered,
  reason: DueReason,
): Promise<number | undefined> {
  const [first] = await sql<{ ms: number }>`
    select (due_micros - evenkeel.now_micros())::float8 / 1000 as ms from evenkeel.queues
    where consumer_id = ${id} and reason = ${reason} and due_micros is not null and stream = any(${streams}::text[])
    order by due_micros limit 1`
  return first?.ms
}

/**
 * Brings queues up to date with their turns, and returns those that remain. The consumer's row must
 * be locked: a batch adds to a busy key's queue without the key's lock, and this is where the two meet.
 */
export async function changeQueues(
  sql: Sql,
  registered: Registered,
  changes: readonly QueueChange[],
): Promise<Queue[]> {
  const { id, consumer } = registered
  if (changes.length === 0) return []
  const current = new Map((await readQueues(sql, id, changes, true)).map((queue) => [nameOf(queue), queue]))
  const now = await nowMicros(sql)
  const kept: Queue[] = []
  const emptied: QueueName[] = []
  for (const change of changes) {
    const alertAfterMs = streamOf(registered, change.stream)?.gaps.alertAfterMs ?? 0
    const queue = nextQueue(current.get(nameOf(change)), change, {
      nowMicros: now,
      retry: consumer.retry,
      alertAfterMs,
    })
    if (queue) kept.push(queue)
    else emptied.push(change)
  }

  await sql`
    with emptied as (
      delete from evenkeel.queues where ctid = any(array(
        select (select ctid from evenkeel.queues where (consumer_id, key, stream) = (${id}, e.key, e.stream))
        from unnest(${emptied.map(({ stream }) => stream)}::text[], ${emptied.map(({ key }) => key)}::text[]) as e (stream, key)
      ))
    )
    insert into evenkeel.queues as q
      (consumer_id, stream, key, reason, waiting, since_micros, due_micros, alert_micros, asked_micros, head, attempts, error)
    select ${id}, * from json_to_recordset(${JSON.stringify(kept)}) as given (
      stream text, key text, reason text, waiting bigint, "sinceMicros" bigint, "dueMicros" bigint,
      "alertMicros" bigint, "askedMicros" bigint, head uuid, attempts integer, error text
    )
    on conflict (consumer_id, key, stream) do update
    set (reason, waiting, since_micros, due_micros, alert_micros, asked_micros, head, attempts, error) = (
      excluded.reason, excluded.waiting, excluded.since_micros, excluded.due_micros, excluded.alert_micros,
      excluded.asked_micros, excluded.head, excluded.attempts, excluded.error
    )`
  return kept
}

/** Holds all of a consumer's queues still until the transaction ends. A batch does that by writing its journal. */
export async function lockConsumer(sql: Sql, consumerId: number): Promise<void> {
  await sql`select from evenkeel.consumers where id = ${consumerId} for no key update`
}

export async function countUnapplied(
  sql: Sql,
  consumerId: number,
  kind: 'stale' | 'discarded',
  count: number,
): Promise<void> {
  await sql.query(`update evenkeel.consumers set ${kind} = ${kind} + $2 where id = $1`, [consumerId, count])
}

/** Gives a turn to the keys that wait on versions in streams where this code does not enforce them. */
export async function releaseUnenforced(sql: Sql, { id, consumer }: Registered): Promise<void> {
  const lax = consumer.streams.filter(({ ordering }) => ordering !== 'version' || consumer.mode !== 'enforce')
  const streams = lax.map(({ name }) => name)
  const reasons: ParkingReason[] = ['gap', 'reset']
  await chooseIndexByOrder(sql)
  const waiting = await sql`
    select from unnest(${reasons}::text[]) r, unnest(${streams}::text[]) s, lateral (
      select from evenkeel.queues where (reason, consumer_id, stream) = (r, ${id}, s) order by since_micros limit 1
    ) oldest`
  if (waiting.length === 0) return
  await lockConsumer(sql, id)
  await sql`
    update evenkeel.queues
    set reason = 'throttled', due_micros = evenkeel.now_micros(), alert_micros = null, asked_micros = null, head = null
    where reason = any(${reasons}::text[]) and consumer_id = ${id} and stream = any(${streams}::text[])`
}
