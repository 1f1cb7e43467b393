import type { ConnectionPool } from '@platformatic/kafka'
import { parseEnvelope } from '../event/envelope.js'
import { identityHash } from '../event/fingerprint.js'
import { eventOfRecord, type KafkaRecord } from '../event/kafka-binding.js'
import type { Stream } from '../event/stream.js'
import { type OffsetOf, offsetsOf, type Partition, partitionName } from '../log/log.js'
import { splitBatches, unpackBatch } from './batches.js'
import { type Cluster, peek } from './cluster.js'
import type { TopicPartition } from './layout.js'

/** Kafka has no index of events, so a search reads them all. This many take about a second. */
const MOST_UNREAD = 100_000

export interface Question {
  identity: string
  streams: readonly string[]
  unreadFrom: OffsetOf
}

/** For each question, whether its event is among the unread records, or undefined if they are too many. One pass serves all. */
export async function searchUnread(
  cluster: Cluster,
  pool: ConnectionPool,
  streams: readonly Stream[],
  questions: readonly Question[],
): Promise<(boolean | undefined)[]> {
  const startFor = ({ streams, unreadFrom }: Question, partition: Partition) =>
    streams.includes(partition.stream) ? unreadFrom(partition) : Number.POSITIVE_INFINITY
  const asked = [...new Set(questions.flatMap((question) => question.streams))]
  if (asked.length === 0) return questions.map(() => false)
  const [starts, ends] = await Promise.all([cluster.offsets('start', asked), cluster.offsets('end', asked)])
  const [firstOf, endOf] = [offsetsOf(starts), offsetsOf(ends)]
  const unread = cluster.layout.partitions
    .map((place) => {
      const from = Math.min(...questions.map((question) => startFor(question, place)))
      return { place, from: Math.max(from, firstOf(place)), end: endOf(place) }
    })
    .filter(({ from, end }) => from < end)
  if (unread.reduce((sum, { from, end }) => sum + end - from, 0) > MOST_UNREAD)
    return questions.map(() => undefined)

  const sightings = new Map(
    questions.map(({ identity }) => [identity, new Map<string, [Partition, number]>()]),
  )
  for (const { place, from, end } of unread) {
    const stream = streams.find(({ name }) => name === place.stream) as Stream
    for await (const records of recordsBetween(pool, place, from, end)) {
      for (const record of records)
        sightings.get(identityOf(record, stream))?.set(partitionName(place), [place, record.offset])
    }
  }
  return questions.map((question) =>
    [...(sightings.get(question.identity)?.values() ?? [])].some(
      ([place, offset]) => offset >= startFor(question, place),
    ),
  )
}

async function* recordsBetween(
  pool: ConnectionPool,
  place: TopicPartition,
  from: number,
  end: number,
): AsyncGenerator<KafkaRecord[]> {
  for (let offset = from; offset < end; ) {
    // Uncommitted too, or another producer's open transaction would hide the acknowledged events behind it.
    const { error, bytes } = await peek(pool, place, offset, 256 * 1024)
    if (error) throw error
    const batches = splitBatches(bytes, [])
    if (batches.length === 0) throw new Error(`the broker gave nothing at offset ${offset} of ${place.topic}`)
    for (const batch of batches) {
      yield unpackBatch(batch, place)
      offset = batch.end
    }
  }
}

/** Empty for a record that is no event. */
function identityOf(record: KafkaRecord, { decode }: Stream): string {
  try {
    const event = eventOfRecord(record, decode)
    return event ? identityHash(parseEnvelope(event)) : ''
  } catch {
    return ''
  }
}
