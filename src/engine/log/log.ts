export interface Partition {
  stream: string
  partition: number
}

/** A place in a partition: `offset` is the first record not yet passed. */
export interface Position extends Partition {
  offset: number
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

/** The records of one partition from `offset` up to `end`, in order. */
export interface Slice extends Position {
  end: number
  records: LogRecord[]
}

export interface Membership {
  /** This member's share for now. Shares may overlap for a moment; the stored position is the fence. */
  partitions(): Partition[]
  leave(): Promise<void>
}

/** Where events wait between intake and their consumers. Consumers keep their positions in the database. */
export interface Log {
  /** Stores all of the records durably, or none. Returns for each a position past it. */
  append(records: readonly NewRecord[]): Promise<Position[]>
  /** The position past the last record of every partition. */
  ends(): Promise<Position[]>
  /** What is waiting at these positions, at most `limit` records in all, shared fairly. */
  read(from: readonly Position[], limit: number): Promise<Slice[]>
  /** Whether an event of this identity lies at or beyond any of these positions. */
  holds(identity: string, from: readonly Position[]): Promise<boolean>
  /** Starts sharing the streams' partitions with the consumer's other processes. */
  join(consumer: string, streams: readonly string[], onChange: () => void): Promise<Membership>
  /** How many processes work for each consumer. */
  workers(): Promise<Map<string, number>>
}

export function partitionName({ stream, partition }: Partition): string {
  return `${stream}/${partition}`
}

export function offsetsByPartition(positions: readonly Position[]): Map<string, number> {
  return new Map(positions.map((position) => [partitionName(position), position.offset]))
}
