import type { KafkaRecord } from '../event/kafka-binding.js'
import type { Bookmark, Slice } from '../log/log.js'
import { type Batch, hasAppendTime, type RecordPlace, unpackBatch } from './batches.js'

const NOTHING = Buffer.alloc(0)

/** One move of a position: over a record, or over offsets that hold none. */
interface Step {
  end: number
  leaderEpoch: number
  kafka?: KafkaRecord
  ingestedMicros?: number
}

/** What has been fetched of one partition, from a consumer's position on. It is kept until the position passes it. */
export class ReadAhead {
  /** Where to fetch next. */
  next: { offset: number; lastEpoch: number }
  /** The size of the batches that are still packed. */
  packedBytes = 0
  readonly #place: RecordPlace
  readonly #packed: Batch[] = []
  readonly #steps: Step[] = []
  #at: Bookmark

  constructor(topic: string, from: Bookmark) {
    this.#place = { stream: from.stream, topic, topicId: from.topicId, partition: from.partition }
    this.#at = from
    this.next = { offset: from.offset, lastEpoch: from.leaderEpoch }
  }

  /** The consumer's position, as it was last followed. */
  get at(): Bookmark {
    return this.#at
  }

  /** The offsets that it holds. On Kafka there may be fewer records. */
  get backlog(): number {
    return this.next.offset - this.#at.offset
  }

  /** Drops what lies before the position. False if that was moved from elsewhere, and then this is of no more use. */
  follow(from: Bookmark): boolean {
    const passed = this.#stepsUpTo(from)
    if (passed === undefined) return false
    this.#steps.splice(0, passed)
    this.#at = from
    return true
  }

  /** How many offsets it can offer from a place on. Throws if the very next batch cannot be unpacked. */
  backlogAt(from: Bookmark, nowMs: number): number {
    const passed = this.#stepsUpTo(from)
    if (passed === undefined) return 0
    if (passed === this.#steps.length) this.#unpack(nowMs)
    return this.next.offset - from.offset
  }

  add(batches: readonly Batch[]): void {
    for (const batch of batches) {
      this.#packed.push(batch)
      this.packedBytes += batch.bytes.length
      this.next = { offset: batch.end, lastEpoch: batch.leaderEpoch }
    }
  }

  /** The `count` records from a place on, or as many as first reach `bytes`. */
  offer(from: Bookmark, count: number, bytes: number, nowMs: number): Slice & { bytes: number } {
    const slice = { from, to: { ...from }, records: [] as Slice['records'], bytes: 0 }
    const { to, records } = slice
    for (let index = this.#stepsUpTo(from) ?? 0; records.length < count && slice.bytes < bytes; index++) {
      try {
        if (index === this.#steps.length && !this.#unpack(nowMs)) break
      } catch {
        // `backlogAt` reports it, once all before it is read.
        break
      }
      const { end, leaderEpoch, kafka, ingestedMicros = 0 } = this.#steps[index] as Step
      to.offset = end
      to.leaderEpoch = leaderEpoch
      // Producers' clocks differ, and so do those of a partition's leaders.
      to.ingestedMicros = Math.max(to.ingestedMicros, ingestedMicros)
      if (!kafka) continue
      records.push({ value: kafka.value ?? NOTHING, ingestedMicros: to.ingestedMicros, kafka })
      slice.bytes += kafka.value?.length ?? 0
    }
    return slice
  }

  /** How many steps lead from the position to this place, if they do. */
  #stepsUpTo({ offset, leaderEpoch }: Bookmark): number | undefined {
    if (offset === this.#at.offset && leaderEpoch === this.#at.leaderEpoch) return 0
    const last = this.#steps.findIndex((step) => step.end === offset && step.leaderEpoch === leaderEpoch)
    return last < 0 ? undefined : last + 1
  }

  /** Adds the steps of the next batch, which are at least one. False if there is none. */
  #unpack(nowMs: number): boolean {
    const [batch] = this.#packed
    if (!batch) return false
    const { end, leaderEpoch } = batch
    // A producer's time may be missing, and one in the future would date every record after it.
    const latestMs = hasAppendTime(batch) ? Number.POSITIVE_INFINITY : nowMs
    for (const kafka of unpackBatch(batch, this.#place)) {
      // A fetch returns the whole batch that holds its offset.
      if (kafka.offset < this.#at.offset) continue
      const ingestedMs = kafka.timestamp > 0 ? Math.min(kafka.timestamp, latestMs) : nowMs
      this.#steps.push({ end: kafka.offset + 1, leaderEpoch, kafka, ingestedMicros: ingestedMs * 1000 })
    }
    if (this.#steps.at(-1)?.end !== end) this.#steps.push({ end, leaderEpoch })
    this.#packed.shift()
    this.packedBytes -= batch.bytes.length
    return true
  }
}
