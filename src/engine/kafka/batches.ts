// Kafka's record batches: https://kafka.apache.org/documentation/#recordbatch

import {
  compressionsAlgorithms,
  crc32c,
  IS_COMPRESSED,
  IS_CONTROL,
  IS_TRANSACTIONAL,
  Reader,
  readRecordsBatch,
} from '@platformatic/kafka'
import type { KafkaRecord } from '../event/kafka-binding.js'

/** Where each field of a batch's header begins. `length` counts the bytes after itself. */
const AT = {
  offset: 0,
  length: 8,
  leaderEpoch: 12,
  magic: 16,
  crc: 17,
  attributes: 21,
  lastDelta: 23,
  producer: 43,
}
const MAGIC = 2
const HAS_APPEND_TIME = 1 << 3
const ABORT = 0

export interface AbortedTransaction {
  producerId: bigint
  /** Of its first record. */
  offset: number
}

/** A batch as it was fetched. Its records stay packed until they are wanted. */
export interface Batch {
  bytes: Buffer
  /** The offset after it, also where compaction has removed its last records. */
  end: number
  leaderEpoch: number
  /** False for a transaction's marker, and for what was aborted. */
  counts: boolean
}

/** The whole batches in a fetch's bytes, which may end in part of one. Throws if the first cannot be read. */
export function splitBatches(fetched: Buffer, aborted: readonly AbortedTransaction[]): Batch[] {
  const notBegun = aborted.toSorted((a, b) => b.offset - a.offset)
  const aborting = new Set<bigint>()
  const batches: Batch[] = []
  for (const bytes of frames(fetched)) {
    const problem = problemOf(bytes)
    if (problem && batches.length === 0) throw new Error(problem)
    if (problem) break

    const attributes = bytes.readInt16BE(AT.attributes)
    const end = Number(bytes.readBigInt64BE(AT.offset)) + bytes.readInt32BE(AT.lastDelta) + 1
    const producerId = bytes.readBigInt64BE(AT.producer)
    while ((notBegun.at(-1)?.offset ?? end) < end)
      aborting.add((notBegun.pop() as AbortedTransaction).producerId)

    const isMarker = (attributes & IS_CONTROL) !== 0
    const counts = !isMarker && !(attributes & IS_TRANSACTIONAL && aborting.has(producerId))
    if (isMarker && readRecordsBatch(Reader.from(bytes)).records[0]?.key?.readInt16BE(2) === ABORT)
      aborting.delete(producerId)
    batches.push({ bytes, end, leaderEpoch: bytes.readInt32BE(AT.leaderEpoch), counts })
  }
  return batches
}

function* frames(fetched: Buffer): Generator<Buffer> {
  for (let at = 0; at + AT.leaderEpoch <= fetched.length; ) {
    const end = at + AT.leaderEpoch + fetched.readUInt32BE(at + AT.length)
    if (end > fetched.length) return
    yield fetched.subarray(at, end)
    at = end
  }
}

function problemOf(bytes: Buffer): string | undefined {
  if (bytes[AT.magic] !== MAGIC) return 'its records are in a format from before Kafka 0.11'
  if (crc32c(bytes.subarray(AT.attributes)) !== bytes.readUInt32BE(AT.crc))
    return 'its records fail their checksum, so they were damaged on the broker or on the way'
  const { zstd } = compressionsAlgorithms
  if ((bytes.readInt16BE(AT.attributes) & IS_COMPRESSED) === zstd.bitmask && !zstd.available)
    return `its records are compressed with zstd, which Node ${process.version} lacks. Run Node 22.15 or later`
  return undefined
}

/** Whether the broker's clock dated the batch, and not its producer's. */
export function hasAppendTime({ bytes }: Batch): boolean {
  return (bytes.readInt16BE(AT.attributes) & HAS_APPEND_TIME) !== 0
}

export type RecordPlace = Pick<KafkaRecord, 'stream' | 'topic' | 'topicId' | 'partition'>

export function unpackBatch(batch: Batch, { stream, topic, topicId, partition }: RecordPlace): KafkaRecord[] {
  if (!batch.counts) return []
  const { firstOffset, firstTimestamp, maxTimestamp, records } = readRecordsBatch(Reader.from(batch.bytes))
  const first = Number(firstOffset)
  // The broker writes its time in the header alone, and leaves the producer's in the records.
  const appendTime = hasAppendTime(batch) ? Number(maxTimestamp) : undefined
  const mapOf = headerMaps()
  return records.map(({ offsetDelta, timestampDelta, key, value, headers }) => ({
    stream,
    topic,
    topicId,
    partition,
    offset: first + offsetDelta,
    timestamp: appendTime ?? Number(firstTimestamp + timestampDelta),
    key,
    value,
    headers: mapOf(headers),
  }))
}

type Headers = [name: Buffer | null, value: Buffer | null][]

/** Neighbours often have the same headers, and then share one map. A map for each would weigh more than its event. */
function headerMaps(): (headers: Headers) => KafkaRecord['headers'] {
  const same = (a?: Buffer | null, b?: Buffer | null) => (a && b ? a.equals(b) : a === b)
  let last: Headers = []
  let map = new Map<string, Buffer | null>()
  return (headers) => {
    const unchanged =
      headers.length === last.length &&
      headers.every(([name, value], index) => same(name, last[index]?.[0]) && same(value, last[index]?.[1]))
    if (!unchanged) map = new Map(headers.map(([name, value]) => [String(name), value]))
    last = headers
    return map
  }
}

/** That of the first batch in a fetch's bytes, or -1 if there is none. */
export function firstLeaderEpoch(fetched: Buffer): number {
  return fetched.length >= AT.magic ? fetched.readInt32BE(AT.leaderEpoch) : -1
}
