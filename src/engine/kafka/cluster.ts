import {
  type Connection,
  ConnectionPool,
  FetchIsolationLevels,
  listOffsetsV7,
  MultipleErrors,
  metadataV12,
  ProtocolError,
  ResponseError,
} from '@platformatic/kafka'
import { EvenkeelError } from '../errors.js'
import { groupBy } from '../group-by.js'
import { type Position, partitionName } from '../log/log.js'
import { firstLeaderEpoch } from './batches.js'
import { CLIENT_ID, clientOptions } from './client.js'
import { answered, causeOf, onceSettled } from './failures.js'
import { type Fetched, fetchFrom } from './fetch.js'
import { type Layout, readLayout, type TopicPartition } from './layout.js'
import { type Address, type KafkaSettings, nameOf } from './options.js'

/** A time in milliseconds, or a place: `stable` is before the oldest open transaction, and `end` is past it. */
export type Where = 'start' | 'stable' | 'end' | number

/** Asks a cluster about the topics of an app's streams. */
export class Cluster {
  readonly settings: KafkaSettings
  /** By stream. */
  readonly topics: ReadonlyMap<string, string>
  /** As it was last read. */
  layout: Layout = { clusterId: '', brokers: new Map(), partitions: [], missing: new Map() }
  readonly #pool: ConnectionPool
  #contacts: Address[]

  constructor(settings: KafkaSettings, topics: ReadonlyMap<string, string>) {
    this.settings = settings
    this.topics = topics
    this.#contacts = settings.brokers
    this.#pool = this.newPool()
  }

  /** A broker answers one request at a time on a connection, so whoever waits in a fetch needs their own. */
  newPool(): ConnectionPool {
    return new ConnectionPool(CLIENT_ID, clientOptions(this.settings))
  }

  /** For a new client. It begins with the broker that answered last, since another may be frozen. */
  clientOptions(): ReturnType<typeof clientOptions> {
    return clientOptions({ ...this.settings, brokers: this.#contacts })
  }

  /** Asks one broker after another, until one answers. */
  async refresh(): Promise<Layout> {
    const failures: Error[] = []
    for (const contact of this.#contacts) {
      try {
        this.layout = readLayout(await askMetadata(await this.#pool.get(contact), this.topics), this.topics)
        const known = [contact, ...this.layout.brokers.values(), ...this.settings.brokers]
        this.#contacts = [...new Map(known.map((address) => [nameOf(address), address])).values()]
        return this.layout
      } catch (error) {
        failures.push(error as Error)
      }
    }
    throw new MultipleErrors('No broker answered.', failures)
  }

  /** Throws if, by the last layout, the topic of one of these streams is not there to be used. */
  requireTopics(streams: Iterable<string> = this.topics.keys()): void {
    for (const stream of streams) {
      const cause = this.layout.missing.get(stream)
      if (!cause) continue
      const problem = answered(cause, 'UNKNOWN_TOPIC_OR_PARTITION')
        ? 'does not exist'
        : `is refused: ${causeOf(cause)}`
      throw new EvenkeelError('topic-unavailable', `The topic ${this.topics.get(stream)} ${problem}.`)
    }
  }

  /** That place in each partition of these streams, as of now. For a time after the last record, the offset is -1. */
  offsets(where: Where, streams: readonly string[] = [...this.topics.keys()]): Promise<Position[]> {
    return onceSettled(async () => {
      const { partitions } = await this.refresh()
      this.requireTopics(streams)
      const wanted = partitions.filter(({ stream }) => streams.includes(stream))
      const asking = [...groupBy(wanted, ({ leader }) => leader)].map(async ([leader, led]) =>
        listOffsets(await connect(this.#pool, leader), led, where),
      )
      return (await Promise.all(asking)).flat()
    })
  }

  /** The leader epoch of the record before a position, or -1 if there is none. */
  async epochBefore(position: Position): Promise<number> {
    const place = this.layout.partitions.find((one) => partitionName(one) === partitionName(position))
    if (!place || position.offset === 0) return -1
    const { error, bytes } = await peek(this.#pool, place, position.offset - 1, 1)
    if (error && !answered(error, 'OFFSET_OUT_OF_RANGE')) throw error
    return firstLeaderEpoch(bytes)
  }

  close(): Promise<void> {
    return this.#pool.close()
  }
}

export async function connect(pool: ConnectionPool, leader: Address | undefined): Promise<Connection> {
  if (!leader) throw new ProtocolError('LEADER_NOT_AVAILABLE')
  return pool.get(leader)
}

/** About this many bytes of one partition from an offset on, committed or not, without waiting. */
export async function peek(
  pool: ConnectionPool,
  place: TopicPartition,
  offset: number,
  bytes: number,
): Promise<Fetched> {
  const options = { waitMs: 0, partitionBytes: bytes, uncommitted: true }
  const [fetched] = await fetchFrom(
    await connect(pool, place.leader),
    [{ place, offset, lastEpoch: -1 }],
    options,
  )
  return fetched as Fetched
}

function askMetadata(
  connection: Connection,
  topics: ReadonlyMap<string, string>,
): Promise<metadataV12.MetadataResponse> {
  return metadataV12.api.async(connection, [...topics.values()], false, false).catch((error: unknown) => {
    // One missing topic or leader must not hide the others.
    if (error instanceof ResponseError) return error.response as metadataV12.MetadataResponse
    throw error
  })
}

async function listOffsets(
  connection: Connection,
  partitions: TopicPartition[],
  where: Where,
): Promise<Position[]> {
  const timestamp = BigInt(typeof where === 'number' ? where : where === 'start' ? -2 : -1)
  const byTopic = groupBy(partitions, ({ topic }) => topic)
  const { topics } = await listOffsetsV7.api.async(
    connection,
    -1,
    where === 'end' ? FetchIsolationLevels.READ_UNCOMMITTED : FetchIsolationLevels.READ_COMMITTED,
    [...byTopic].map(([name, led]) => ({
      name,
      partitions: led.map(({ partition, leaderEpoch }) => ({
        partitionIndex: partition,
        currentLeaderEpoch: leaderEpoch,
        timestamp,
      })),
    })),
  )
  return topics.flatMap(({ name, partitions: found }) => {
    const [{ stream, topicId }] = byTopic.get(name) as [TopicPartition]
    return found.map(({ partitionIndex, offset }) => ({
      stream,
      topicId,
      partition: partitionIndex,
      offset: Number(offset),
    }))
  })
}
