import { onlyRow, type Sql } from '../database/database.js'
import { type Bookmark, offsetsOf, type Position, type Slice } from '../log/log.js'

export interface StoredPosition extends Bookmark {
  consumerId: number
  /** The consumer had no handler when it last moved this. */
  observed: boolean
}

export type FirstPosition = Position & Partial<Pick<Bookmark, 'leaderEpoch'>>

/** Another process has read these records already. */
export class PositionMoved extends Error {}

/** Gives the consumer these positions in the partitions where it has none. */
export async function createPositions(
  sql: Sql,
  consumerId: number,
  starts: readonly FirstPosition[],
): Promise<void> {
  // `on conflict` alone would wait for any batch that is moving a position.
  await sql`
    insert into evenkeel.positions (consumer_id, stream, topic_id, partition, next_offset, leader_epoch, first_offset)
    select ${consumerId}::int, *, next_offset from unnest(
      ${starts.map(({ stream }) => stream)}::text[],
      ${starts.map(({ topicId }) => topicId)}::text[],
      ${starts.map(({ partition }) => partition)}::int[],
      ${starts.map(({ offset }) => offset)}::bigint[],
      ${starts.map(({ leaderEpoch = -1 }) => leaderEpoch)}::int[]
    ) as start (stream, topic_id, partition, next_offset, leader_epoch)
    where (stream, topic_id, partition) not in (
      select stream, topic_id, partition from evenkeel.positions where consumer_id = ${consumerId}
    )
    order by stream, partition
    on conflict do nothing`
}

/**
 * Moves each of these positions to its partition's place in `to`, unless it has moved since it was read.
 * With `begins`, no handler has had a record yet, and the consumer counts as having begun there.
 */
export async function passTo(
  sql: Sql,
  consumerId: number,
  from: readonly Position[],
  to: readonly FirstPosition[],
  begins: boolean,
): Promise<void> {
  const offsetOf = offsetsOf(from)
  await sql`
    with held as (
      select move.* from evenkeel.positions join unnest(
        ${to.map(({ stream }) => stream)}::text[],
        ${to.map(({ topicId }) => topicId)}::text[],
        ${to.map(({ partition }) => partition)}::int[],
        ${to.map(offsetOf)}::bigint[],
        ${to.map(({ offset }) => offset)}::bigint[],
        ${to.map(({ leaderEpoch = -1 }) => leaderEpoch)}::int[]
      ) as move (stream, topic_id, partition, next_offset, to_offset, to_epoch)
        using (stream, topic_id, partition, next_offset)
      where consumer_id = ${consumerId}
      order by stream, partition
      for no key update of positions
    )
    update evenkeel.positions p
    set next_offset = to_offset, observed = false,
        leader_epoch = case when to_offset = p.next_offset then leader_epoch else to_epoch end,
        first_offset = case when ${begins}::boolean then to_offset else first_offset end
    from held
    where (p.consumer_id, p.stream, p.topic_id, p.partition) = (${consumerId}, held.stream, held.topic_id, held.partition)`
}

/** All that the consumers have, in any topic or stream, whether they read it today or not. */
export function readPositions(sql: Sql, consumers: readonly { id: number }[]): Promise<StoredPosition[]> {
  return sql<StoredPosition>`
    select consumer_id as "consumerId", stream, topic_id as "topicId", partition, next_offset::float8 as offset,
           leader_epoch as "leaderEpoch", ingested_micros::float8 as "ingestedMicros", first_offset::float8 as "firstOffset",
           observed
    from evenkeel.positions where consumer_id = any(${consumers.map(({ id }) => id)}::int[])`
}

/**
 * Moves the positions by compare-and-set, and returns a number for the batch. This is the fence:
 * of two processes that read the same records, only one gets by. Without `observed`, that mark stays as it is.
 */
export async function advance(
  sql: Sql,
  consumerId: number,
  moves: readonly Slice[],
  observed?: boolean,
): Promise<string> {
  // Locked in one order, or two processes whose shares overlap in a rebalance could deadlock.
  const { moved, batch } = onlyRow(
    await sql<{ moved: number; batch: string }>`
      with held as (
        select move.* from evenkeel.positions join unnest(
          ${moves.map(({ from }) => from.stream)}::text[],
          ${moves.map(({ from }) => from.topicId)}::text[],
          ${moves.map(({ from }) => from.partition)}::int[],
          ${moves.map(({ from }) => from.offset)}::bigint[],
          ${moves.map(({ from }) => from.leaderEpoch)}::int[],
          ${moves.map(({ to }) => to.offset)}::bigint[],
          ${moves.map(({ to }) => to.leaderEpoch)}::int[],
          ${moves.map(({ to }) => to.ingestedMicros)}::bigint[],
          ${moves.map(({ records }) => records.length)}::int[]
        ) as move (stream, topic_id, partition, next_offset, leader_epoch, to_offset, to_epoch, to_micros, count)
          using (stream, topic_id, partition, next_offset, leader_epoch)
        where consumer_id = ${consumerId}
        order by stream, partition
        for no key update of positions
      ), moved as (
        update evenkeel.positions p
        set next_offset = to_offset, leader_epoch = to_epoch, ingested_micros = to_micros, records = records + count,
            first_offset = least(first_offset, to_offset), observed = coalesce(${observed}::boolean, observed)
        from held
        where (p.consumer_id, p.stream, p.topic_id, p.partition) = (${consumerId}, held.stream, held.topic_id, held.partition)
        returning 1
      )
      select count(*)::int as moved, nextval('evenkeel.batches')::text as batch from moved`,
  )
  if (moved !== moves.length) throw new PositionMoved()
  return batch
}

/** A number for a batch that reads nothing from the log. */
export async function nextBatch(sql: Sql): Promise<string> {
  return onlyRow(await sql<{ batch: string }>`select nextval('evenkeel.batches')::text as batch`).batch
}
