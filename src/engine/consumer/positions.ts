import { onlyRow, type Sql } from '../database/database.js'
import type { Partition, Position, Slice } from '../log/log.js'

export interface StoredPosition extends Position {
  consumerId: number
}

/** Another process has read these records already. */
export class PositionMoved extends Error {}

export async function createPositions(
  sql: Sql,
  consumerId: number,
  partitions: readonly Partition[],
): Promise<void> {
  // Not `on conflict`, which would wait for any batch that is moving a position.
  await sql`
    insert into evenkeel.positions (consumer_id, stream, partition)
    select ${consumerId}::int, * from unnest(
      ${partitions.map(({ stream }) => stream)}::text[], ${partitions.map(({ partition }) => partition)}::int[]
    )
    except select consumer_id, stream, partition from evenkeel.positions`
}

/** The consumers' positions in the streams that they read today. */
export async function readPositions(
  sql: Sql,
  consumers: readonly { id: number; streams: readonly string[] }[],
): Promise<StoredPosition[]> {
  const rows = await sql<StoredPosition>`
    select consumer_id as "consumerId", stream, partition, next_offset::float8 as offset
    from evenkeel.positions where consumer_id = any(${consumers.map(({ id }) => id)}::int[])
    order by consumer_id, stream, partition`
  return rows.filter((row) =>
    consumers.some(({ id, streams }) => id === row.consumerId && streams.includes(row.stream)),
  )
}

/**
 * Moves past the slices by compare-and-set, and returns a number for the batch. This is the fence:
 * of two processes that read the same records, only one gets by.
 */
export async function advance(sql: Sql, consumerId: number, slices: readonly Slice[]): Promise<string> {
  const { moved, batch } = onlyRow(
    await sql<{ moved: number; batch: string }>`
      with moved as (
        update evenkeel.positions p set next_offset = slice.until
        from unnest(
          ${slices.map(({ stream }) => stream)}::text[],
          ${slices.map(({ partition }) => partition)}::int[],
          ${slices.map(({ offset }) => offset)}::bigint[],
          ${slices.map(({ end }) => end)}::bigint[]
        ) as slice (stream, partition, start, until)
        where (p.consumer_id, p.stream, p.partition, p.next_offset) = (${consumerId}, slice.stream, slice.partition, slice.start)
        returning 1
      )
      select count(*)::int as moved, nextval('evenkeel.batches')::text as batch from moved`,
  )
  if (moved !== slices.length) throw new PositionMoved()
  return batch
}

/** A number for a batch that reads nothing from the log. */
export async function nextBatch(sql: Sql): Promise<string> {
  return onlyRow(await sql<{ batch: string }>`select nextval('evenkeel.batches')::text as batch`).batch
}
