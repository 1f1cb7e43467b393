import type { Sent, Workload } from '../workloads.js'

/** What a contestant has to itself for one run. */
export interface Ground {
  /** The URL of an empty database. */
  database: string
  /** An empty folder, which the database server can read. */
  folder: string
  brokers: string | undefined
}

export interface Run {
  /** The only part that is timed. */
  work(): Promise<void>
  /** Closes what it has opened, and reads each level or order. */
  finish(): Promise<{ target: string; result: string }[]>
}

export interface Contestant {
  name: string
  /** It is there to show its wrong results, which therefore do not fail the benchmark. */
  unsafe?: boolean
  needsKafka?: boolean
  only?: Workload['subject']
  prepare(ground: Ground, subject: Workload['subject'], events: Iterable<Sent>): Promise<Run>
}
