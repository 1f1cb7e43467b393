import { columnsOf } from '../consumer/cursors.js'
import type { Sql } from '../database/database.js'
import type { Version } from '../ordering/version.js'
import { nameOf, type QueueName } from './queue.js'

type At = QueueName & { version: Version }

/**
 * Where each producer began again: the lowest version in the head's epoch that the backlog reuses for
 * other content. It is 1 after a lost counter, and higher after a restore from a backup. By `nameOf`.
 */
export async function findRestarts(
  sql: Sql,
  consumerId: number,
  heads: readonly At[],
): Promise<Map<string, Version>> {
  const [streams, keys, epochs, numbers] = columnsOf(heads)
  const rows = await sql<{ number: string }>`
    select least(h.version, (
      select min(w.version) from evenkeel.waiting w
      where (w.consumer_id, w.key, w.stream, w.epoch) = (${consumerId}, h.key, h.stream, h.epoch) and not w.early
        and w.fingerprint <> coalesce(
          (select fingerprint from evenkeel.versions
           where (consumer_id, key, stream, epoch, version) = (w.consumer_id, w.key, w.stream, w.epoch, w.version)),
          (select fingerprint from evenkeel.waiting
           where (consumer_id, key, stream, epoch, version) = (w.consumer_id, w.key, w.stream, w.epoch, w.version) and early)
        )
    ))::text as number
    from unnest(${streams}::text[], ${keys}::text[], ${epochs}::bigint[], ${numbers}::bigint[])
      with ordinality as h (stream, key, epoch, version, place)
    order by place`
  return new Map(
    heads.map((head, index) => [
      nameOf(head),
      { epoch: head.version.epoch, number: BigInt(rows[index]?.number ?? 1) },
    ]),
  )
}

/** Forgets what the old history applied from each restart on, and returns the early events that belonged to it. */
export async function endOldHistories(
  sql: Sql,
  consumerId: number,
  restarts: readonly At[],
): Promise<(QueueName & { identity: string })[]> {
  const [streams, keys, epochs, numbers] = columnsOf(restarts)
  return sql<QueueName & { identity: string }>`
    with restarts as (
      select * from unnest(${streams}::text[], ${keys}::text[], ${epochs}::bigint[], ${numbers}::bigint[])
        as r (stream, key, epoch, version)
    ), forgotten as (
      delete from evenkeel.versions where ctid = any(array(
        select old.ctid from restarts r, lateral (
          select ctid from evenkeel.versions
          where (consumer_id, key, stream) = (${consumerId}, r.key, r.stream)
            and epoch >= r.epoch and (epoch > r.epoch or version >= r.version)
          offset 0
        ) old
      ))
    )
    select stream, key, replace(identity::text, '-', '') as identity
    from restarts r, lateral (
      select identity from evenkeel.waiting
      where (consumer_id, key, stream, epoch) = (${consumerId}, r.key, r.stream, r.epoch)
        and early and version >= r.version
      offset 0
    ) old`
}
