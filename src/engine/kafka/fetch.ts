// The client's own fetch unpacks every batch as it arrives, and fails as a whole for one partition's
// error or one batch in a codec that it lacks. This one leaves the records as bytes, and each error with its partition.

import {
  type Connection,
  createAPI,
  FetchIsolationLevels,
  fetchV13,
  ProtocolError,
  type Reader,
  readKnownTaggedFields,
} from '@platformatic/kafka'
import type { AbortedTransaction } from './batches.js'
import type { TopicPartition } from './layout.js'

const RESPONSE_BYTES = 8 * 1024 * 1024

export interface Wanted {
  place: TopicPartition
  offset: number
  /** Of the record before `offset`, or -1. */
  lastEpoch: number
}

export interface Fetched {
  error: ProtocolError | undefined
  /** Where the broker's log parts from what was read, if it does. */
  diverges: { offset: number; leaderEpoch: number } | undefined
  aborted: AbortedTransaction[]
  bytes: Buffer
}

export interface FetchOptions {
  /** How long the broker may hold the request while it has nothing. */
  waitMs: number
  partitionBytes: number
  /** Also reads transactions that are open or aborted. */
  uncommitted?: boolean
}

/** Version 13 is the first to name a topic by its id, so one that was made again cannot pass for the old. */
const api = createAPI<fetchV13.FetchRequest, Map<string, Fetched>>(
  fetchV13.api.key,
  fetchV13.api.version,
  fetchV13.createRequest,
  (_correlation, _key, _version, reader) => readResponse(reader),
)

/** Answers for each partition in turn. Where the response is full, those that come first are served. */
export async function fetchFrom(
  connection: Connection,
  wanted: readonly Wanted[],
  { waitMs, partitionBytes, uncommitted }: FetchOptions,
): Promise<Fetched[]> {
  // A topic is named again each time that it comes up, since grouping by topic would change the order.
  const topics: fetchV13.FetchRequestTopic[] = []
  for (const { place, offset, lastEpoch } of wanted) {
    if (topics.at(-1)?.topicId !== place.topicId) topics.push({ topicId: place.topicId, partitions: [] })
    topics.at(-1)?.partitions.push({
      partition: place.partition,
      currentLeaderEpoch: place.leaderEpoch,
      fetchOffset: BigInt(offset),
      lastFetchedEpoch: lastEpoch,
      partitionMaxBytes: partitionBytes,
    })
  }
  const isolation = uncommitted ? FetchIsolationLevels.READ_UNCOMMITTED : FetchIsolationLevels.READ_COMMITTED
  const [noSession, fullFetch] = [0, -1]
  const answers = await api.async(
    connection,
    waitMs,
    1,
    RESPONSE_BYTES,
    isolation,
    noSession,
    fullFetch,
    topics,
    [],
    '',
  )
  // A broker that throttles a client answers with no partitions.
  const nothing = { error: undefined, diverges: undefined, aborted: [], bytes: Buffer.alloc(0) }
  return wanted.map(({ place }) => answers.get(`${place.topicId} ${place.partition}`) ?? nothing)
}

function readResponse(reader: Reader): Map<string, Fetched> {
  const answers = new Map<string, Fetched>()
  const [_throttledMs, errorCode, _session] = [reader.readInt32(), reader.readInt16(), reader.readInt32()]
  if (errorCode !== 0) throw new ProtocolError(errorCode)
  reader.readArray(() => {
    const topicId = reader.readUUID()
    reader.readArray(
      () => answers.set(`${topicId} ${reader.readInt32()}`, readPartition(reader)),
      true,
      false,
    )
  })
  return answers
}

function readPartition(reader: Reader): Fetched {
  const errorCode = reader.readInt16()
  const [_end, _stable, _start] = [reader.readInt64(), reader.readInt64(), reader.readInt64()]
  const aborted = reader.readArray(() => ({
    producerId: reader.readInt64(),
    offset: Number(reader.readInt64()),
  }))
  const _preferredReplica = reader.readInt32()
  const bytes = reader.readBytes()
  let diverges: Fetched['diverges']
  readKnownTaggedFields(reader, {
    0(field) {
      const [leaderEpoch, end] = [field.readInt32(), field.readInt64()]
      if (end >= 0) diverges = { offset: Number(end), leaderEpoch }
    },
  })
  return { error: errorCode === 0 ? undefined : new ProtocolError(errorCode), diverges, aborted, bytes }
}
