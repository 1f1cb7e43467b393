import type { Sql } from '../database/database.js'
import { pack } from '../pack.js'
import type { Addition } from './chunks.js'
import { logMoved } from './placement.js'

export interface PackedAddition extends Omit<Addition, 'chunks'> {
  chunks: { count: number; bytes: number; identities: Buffer; records: Buffer }[]
}

/** Done before the transaction, so that no partition is locked meanwhile. */
export function packAddition({ chunks, ...addition }: Addition): PackedAddition {
  return {
    ...addition,
    chunks: chunks.map(({ records, bytes }) => ({
      count: records.length,
      bytes,
      identities: Buffer.from(records.map(({ identity }) => identity).join(''), 'hex'),
      records: pack(records.map(({ value }) => value)),
    })),
  }
}

/**
 * Appends to each partition, and returns their new ends in the same order. Offsets come from the
 * partition's locked row, not from a sequence: a reader that followed a sequence would skip an
 * append that commits late.
 */
export async function appendChunks(sql: Sql, additions: readonly PackedAddition[]): Promise<number[]> {
  const streams = additions.map(({ stream }) => stream)
  const partitions = additions.map(({ partition }) => partition)
  // Always in one order, or two appends could deadlock.
  const held = await sql<{ stream: string; moved: boolean }>`
    select stream, moved from evenkeel.log_partitions
    where (stream, partition) in (select * from unnest(${streams}::text[], ${partitions}::int[]))
    order by stream, partition
    for no key update`
  for (const { stream, moved } of held) if (moved) throw logMoved(stream)

  const chunks = additions.flatMap((addition, index) => {
    let after = addition.count
    return addition.chunks.map((chunk) => {
      after -= chunk.count
      return { ...chunk, place: index + 1, after }
    })
  })
  const ends = await sql<{ end_offset: string }>`
    with moved as (
      update evenkeel.log_partitions p
      set end_offset = p.end_offset + added.count,
          ingested_micros = greatest(p.ingested_micros, extract(epoch from statement_timestamp()) * 1000000)
      from unnest(${streams}::text[], ${partitions}::int[], ${additions.map(({ count }) => count)}::int[])
        with ordinality as added (stream, partition, count, place)
      where (p.stream, p.partition) = (added.stream, added.partition)
      returning p.*, added.place
    ), stored as (
      insert into evenkeel.log_chunks
        (stream, partition, end_offset, ingested_micros, record_count, unpacked_bytes, identities, records)
      select stream, partition, end_offset - after, ingested_micros, count, bytes, identities, records
      from unnest(
        ${chunks.map(({ place }) => place)}::int[],
        ${chunks.map(({ after }) => after)}::int[],
        ${chunks.map(({ count }) => count)}::int[],
        ${chunks.map(({ bytes }) => bytes)}::int[],
        ${chunks.map(({ identities }) => identities)}::bytea[],
        ${chunks.map(({ records }) => records)}::bytea[]
      ) as chunk (place, after, count, bytes, identities, records)
      join moved using (place)
    )
    select end_offset from moved order by place`
  if (ends.length !== additions.length)
    throw new Error('A partition of the log has lost its row in log_partitions.')
  return ends.map(({ end_offset }) => Number(end_offset))
}
