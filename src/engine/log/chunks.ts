import { crc32 } from 'node:zlib'
import { type NewRecord, type Partition, partitionName } from './log.js'

/** A reader inflates a whole chunk to get any of it, so chunks stay small. */
export const CHUNK_RECORDS = 256
const CHUNK_BYTES = 256 * 1024

export interface Chunk {
  records: NewRecord[]
  bytes: number
}

/** What one append adds to one partition. */
export interface Addition extends Partition {
  count: number
  chunks: Chunk[]
}

/** Sorts records into partitions and chunks, keeping their order. `additionOf[i]` holds record i. */
export function intoChunks(
  records: readonly NewRecord[],
  partitionCounts: ReadonlyMap<string, number>,
): { additions: Addition[]; additionOf: Addition[] } {
  const additions = new Map<string, Addition>()
  const additionOf = records.map((record) => {
    // Part of the stored format: a key keeps its order only while it keeps its partition.
    const place = {
      stream: record.stream,
      topicId: '',
      partition: crc32(record.key) % (partitionCounts.get(record.stream) ?? 1),
    }
    let addition = additions.get(partitionName(place))
    if (!addition) {
      addition = { ...place, count: 0, chunks: [] }
      additions.set(partitionName(place), addition)
    }
    let chunk = addition.chunks.at(-1)
    if (!chunk || chunk.records.length >= CHUNK_RECORDS || chunk.bytes >= CHUNK_BYTES) {
      chunk = { records: [], bytes: 0 }
      addition.chunks.push(chunk)
    }
    chunk.records.push(record)
    chunk.bytes += record.value.length
    addition.count++
    return addition
  })
  return { additions: [...additions.values()], additionOf }
}
