import type { JsonVersion } from '../ordering/version.js'

/** An event as a handler sees it. */
export interface Event<Type extends string = string, Data = unknown> {
  readonly stream: string
  readonly source: string
  /** Empty only for a record without an id, which a consumer that enforces never gets. */
  readonly id: string
  readonly type: Type
  /** The normalised `subject`. */
  readonly key: string
  /** What the type's validator returned, after any upcasters. */
  readonly data: Data
  /** `aggregateversion`, if the event has one: a number, or past 2^53 a decimal string. */
  readonly version: JsonVersion | undefined
  /** `aggregateepoch`. */
  readonly epoch: JsonVersion
  /** The sender's `time`, or the ingestion time where that is missing or later. */
  readonly occurredAt: Date
  /** When the log took the event. */
  readonly ingestedAt: Date
  /** Both times in microseconds since 1970, and the sender's `time` as it was claimed. */
  readonly micros: {
    readonly occurred: number
    readonly ingested: number
    readonly claimed: number | undefined
  }
  /** The CloudEvent as it was sent, extensions included. */
  readonly attributes: Readonly<Record<string, unknown>>
  /** Only in a replay: the answer that the event got when it was live, which its sender may have acted on. */
  readonly recorded:
    | { readonly status: 'applied' }
    | { readonly status: 'refused'; readonly reason: string }
    | undefined
}

/** Nothing occurs after it is ingested. */
export function occurredMicros(claimed: number | undefined, ingested: number): number {
  return Math.min(claimed ?? ingested, ingested)
}
