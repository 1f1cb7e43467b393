import { compatibilityPartitioner, Producer } from '@platformatic/kafka'
import { STRUCTURED } from '../event/kafka-binding.js'
import type { NewRecord, Position } from '../log/log.js'
import type { Logger } from '../logger.js'
import { within } from '../within.js'
import type { Cluster } from './cluster.js'
import { onceSettled, unavailable } from './failures.js'

const SEND_MS = 10_000
/** For how long added partitions, or a topic that was made again, can go unnoticed. */
const LAYOUT_MS = 100
/** A send is one batch for each partition, and a topic takes batches of 1 MiB by default. */
const BATCH_BYTES = 768 * 1024
const HEADERS = new Map([[Buffer.from('content-type'), Buffer.from(STRUCTURED)]])
/** More than the header above and a record's own framing. */
const RECORD_OVERHEAD = 64

interface Message {
  topic: string
  partition: number
  key: Buffer
  value: Buffer
  headers: typeof HEADERS
}

/** What an append adds to one partition. Its `offset` is known once the last batch is stored. */
interface Addition {
  topic: string
  end: Position
  batches: Message[][]
  lastBatchBytes: number
}

/** Writes events to their topics, in structured mode. Only one append may be under way at a time. */
export class Appender {
  readonly #cluster: Cluster
  readonly #logger: Logger
  #producer: Producer | undefined
  #failing = false

  constructor(cluster: Cluster, logger: Logger) {
    this.#cluster = cluster
    this.#logger = logger
  }

  /** If this rejects, the first records of some partitions may be stored all the same. */
  async append(records: readonly NewRecord[]): Promise<Position[]> {
    try {
      const { additions, ends } = await this.#ask((producer) => this.#sort(producer, records))
      for (let round = 0; additions.some(({ batches }) => batches[round]); round++) {
        const messages = additions.flatMap(({ batches }) => batches[round] ?? [])
        const { offsets = [] } = await this.#ask((producer) => producer.send({ messages }))
        for (const { topic, end, batches } of additions) {
          const batch = batches[round]
          if (!batch) continue
          const stored = offsets.find((one) => one.topic === topic && one.partition === end.partition)
          if (!stored) throw new Error(`topic ${topic} no longer has a partition ${end.partition}`)
          end.offset = Number(stored.offset) + batch.length
        }
      }
      this.#failing = false
      return ends
    } catch (cause) {
      const error = unavailable('write to Kafka', cause)
      if (!this.#failing) this.#logger.error({ error: error.message }, 'Events are being turned away')
      this.#failing = true
      // It may still be retrying, which would put its records after those of the next append.
      void this.close()
      throw error
    }
  }

  async close(): Promise<void> {
    const producer = this.#producer
    this.#producer = undefined
    await producer?.close().catch(() => {})
  }

  #ask<T>(request: (producer: Producer) => Promise<T>): Promise<T> {
    // Idempotence brings acknowledgement by all in-sync replicas with it.
    this.#producer ??= new Producer({
      ...this.#cluster.clientOptions(),
      idempotent: true,
      compression: 'lz4',
    })
    const producer = this.#producer
    return within(SEND_MS, 'the answer', () => onceSettled(() => request(producer)))
  }

  /** Sorts records into partitions as Java's client would, and keeps their order. `ends[i]` is for record i. */
  async #sort(
    producer: Producer,
    records: readonly NewRecord[],
  ): Promise<{ additions: Addition[]; ends: Position[] }> {
    const topicOf = (stream: string) => this.#cluster.topics.get(stream) as string
    const { topics } = await producer.metadata({
      topics: [...new Set(records.map(({ stream }) => topicOf(stream)))],
      metadataMaxAge: LAYOUT_MS,
    })
    const additions = new Map<string, Addition>()
    const ends = records.map(({ stream, key: text, value }) => {
      const [topic, key] = [topicOf(stream), Buffer.from(text)]
      const { id: topicId, partitionsCount } = topics.get(topic) as { id: string; partitionsCount: number }
      const partition = compatibilityPartitioner({ topic }, key) % partitionsCount

      let addition = additions.get(`${topic} ${partition}`)
      if (!addition) {
        addition = { topic, end: { stream, topicId, partition, offset: 0 }, batches: [[]], lastBatchBytes: 0 }
        additions.set(`${topic} ${partition}`, addition)
      }
      const bytes = key.length + value.length + RECORD_OVERHEAD
      addition.lastBatchBytes += bytes
      if (addition.lastBatchBytes > BATCH_BYTES) {
        addition.batches.push([])
        addition.lastBatchBytes = bytes
      }
      addition.batches.at(-1)?.push({ topic, partition, key, value, headers: HEADERS })
      return addition.end
    })
    return { additions: [...additions.values()], ends }
  }
}
