import type { Sql } from '../database/database.js'
import { BATCH_BYTES } from '../event/limits.js'
import { unpack } from '../pack.js'
import { CHUNK_RECORDS } from './chunks.js'
import { type Bookmark, offsetsOf, type Position, partitionName, type Slice } from './log.js'
import { logMoved } from './placement.js'
import { fairShares } from './shares.js'

export async function readEnds(sql: Sql, streams: readonly string[]): Promise<Position[]> {
  const rows = await sql<Position & { moved: boolean }>`
    select stream, partition, '' as "topicId", end_offset::float8 as offset, moved
    from evenkeel.log_partitions where stream = any(${streams}::text[]) order by stream, partition`
  return rows.map(({ moved, ...end }) => {
    if (moved) throw logMoved(end.stream)
    return end
  })
}

export async function readSlices(sql: Sql, from: readonly Bookmark[], limit: number): Promise<Slice[]> {
  const endOf = offsetsOf(
    await readEnds(
      sql,
      from.map(({ stream }) => stream),
    ),
  )
  const backlogs = from.map((position) => Math.max(0, endOf(position) - position.offset))
  const shares = fairShares(backlogs, limit)
  const wanted = from
    .map((position, index) => ({ ...position, until: position.offset + (shares[index] ?? 0) }))
    .filter(({ offset, until }) => until > offset)
  if (wanted.length === 0) return []

  // Where the bytes run out, the oldest chunks go first. Only the chosen ones are fetched from TOAST.
  const chunks = await sql<{ place: number; first_offset: string; ingested_micros: string; records: Buffer }>`
    select place::int, first_offset, ingested_micros, records
    from (
      select wanted.place, chunk.*,
             sum(unpacked_bytes) over (order by ingested_micros, first_offset, place) - unpacked_bytes as bytes_before
      from unnest(
        ${wanted.map(({ stream }) => stream)}::text[],
        ${wanted.map(({ partition }) => partition)}::int[],
        ${wanted.map(({ offset }) => offset)}::bigint[],
        ${wanted.map(({ until }) => until)}::bigint[]
      ) with ordinality as wanted (stream, partition, start, until, place),
      lateral (
        select end_offset - record_count as first_offset, ingested_micros, unpacked_bytes, records
        from evenkeel.log_chunks c
        where c.stream = wanted.stream and c.partition = wanted.partition
          and end_offset > wanted.start and end_offset < wanted.until + ${CHUNK_RECORDS}
          and end_offset - record_count < wanted.until
        order by end_offset
      ) chunk
    ) found
    where bytes_before < ${BATCH_BYTES}
    order by place, first_offset`

  const slices = wanted.map(({ until, ...from }): Slice => ({ from, to: { ...from }, records: [] }))
  for (const chunk of chunks) {
    const { from, to, records } = slices[chunk.place - 1] as Slice
    const { until } = wanted[chunk.place - 1] as (typeof wanted)[number]
    const first = Number(chunk.first_offset)
    if (first > to.offset)
      throw new Error(`The log has a hole at offset ${to.offset} of ${partitionName(to)}.`)
    const ingestedMicros = Number(chunk.ingested_micros)
    for (const value of unpack(chunk.records).slice(to.offset - first, until - first))
      records.push({ value, ingestedMicros })
    to.offset = from.offset + records.length
  }
  return slices.filter(({ records }) => records.length > 0)
}

/** Takes time in proportion to the backlog, not to the log. */
export async function holdsIdentity(sql: Sql, identity: string, from: readonly Position[]): Promise<boolean> {
  const found = await sql`
    select from unnest(
      ${from.map(({ stream }) => stream)}::text[],
      ${from.map(({ partition }) => partition)}::int[],
      ${from.map(({ offset }) => offset)}::bigint[]
    ) as unread (stream, partition, start),
    lateral (
      select from evenkeel.log_chunks c
      where c.stream = unread.stream and c.partition = unread.partition and end_offset > unread.start
        and position(${Buffer.from(identity, 'hex')}::bytea in identities) > 0
      limit 1
    ) chunk
    limit 1`
  return found.length > 0
}
