import type { Registered } from '../consumer/registration.js'
import type { KafkaRecord } from '../event/kafka-binding.js'

export interface Partition {
  stream: string
  partition: number
  /** Empty in the PostgreSQL log. A topic that is made again has a new one, so its partitions are new too. */
  topicId: string
}

/** A place in a partition: `offset` is the first record not yet passed. */
export interface Position extends Partition {
  offset: number
}

/** A consumer's position, with what the Kafka log must know of the last record that it passed. */
export interface Bookmark extends Position {
  /** Shows the broker whether its log still leads up to this offset. -1 if no record was passed. */
  leaderEpoch: number
  ingestedMicros: number
  /** Where the consumer began. */
  firstOffset: number
}

export interface NewRecord {
  stream: string
  key: string
  identity: string
  value: Buffer
}

export interface LogRecord {
  value: Buffer
  /** Never less than that of the record before it in its partition. */
  ingestedMicros: number
}

/** The records of one partition between two places, in order. On Kafka there may be none, or fewer than offsets. */
export interface Slice {
  from: Bookmark
  to: Bookmark
  records: (LogRecord & { kafka?: KafkaRecord })[]
}

/** A position from which the log does not go on. */
export interface Break {
  /** `expired`: the next records were deleted. `truncated`: the broker lost the last ones, and reuses their offsets. */
  kind: 'expired' | 'truncated'
  topic: string
  at: Bookmark
  /** Where reading can go on. */
  resume: Pick<Bookmark, 'offset' | 'leaderEpoch'>
}

/**
 * What is waiting at these places: at most `limit` records in all, shared fairly. It goes on after
 * the slices that are `underWay`, which may yet fail and be wanted again.
 */
export type Read = (
  from: readonly Bookmark[],
  limit: number,
  underWay: readonly Slice[],
) => Promise<{ slices: Slice[]; breaks: Break[] }>

/** Where these bookmarks will be once the slices are settled. */
export function pastSlices(from: readonly Bookmark[], slices: readonly Slice[]): Bookmark[] {
  const moved = new Map(slices.map(({ to }) => [partitionName(to), to]))
  return from.map((bookmark) => moved.get(partitionName(bookmark)) ?? bookmark)
}

export interface Membership {
  /** This member's share for now. Shares may overlap for a moment; the stored position is the fence. */
  partitions(): Partition[]
  /** Starts a reader for one lane. It calls `wake` when there may be more to read. */
  reader(wake: () => void): Read
  leave(): Promise<void>
}

/** Where events wait between intake and their consumers. Consumers keep their positions in the database. */
export interface Log {
  readonly kind: 'postgresql' | 'kafka'
  /** Resolves once all of the records are durable, with a position past each. */
  append(records: readonly NewRecord[]): Promise<Position[]>
  /** The position past the last record of every partition. */
  ends(): Promise<Position[]>
  /** Whether an event of this identity is unread in these streams. Undefined if there is too much to search. */
  holds(identity: string, streams: readonly string[], unreadFrom: OffsetOf): Promise<boolean | undefined>
  /** Starts sharing the partitions of the consumer's streams with its other processes. */
  join(consumer: Registered, onChange: () => void): Promise<Membership>
  /** Resolves if the log can be reached, beyond what the database says of that. */
  ping(): Promise<void>
  close(): Promise<void>
}

export type OffsetOf = (partition: Partition) => number

export function partitionName({ stream, partition, topicId }: Partition): string {
  return `${stream}/${partition}${topicId && `/${topicId}`}`
}

/** Looks a partition up among positions. One that is missing has not been started on. */
export function offsetsOf(positions: readonly Position[]): OffsetOf {
  const offsets = new Map(positions.map((position) => [partitionName(position), position.offset]))
  return (partition) => offsets.get(partitionName(partition)) ?? 0
}
