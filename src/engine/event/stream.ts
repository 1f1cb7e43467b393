import type { StandardSchemaV1 } from '@standard-schema/spec'
import { EvenkeelError } from '../errors.js'
import { checkName } from '../names.js'
import { quote } from './text.js'

/** How a key's events are ordered. `arrival` is log order, and never discards a late event. */
export type Ordering = 'arrival'

/** For each event type, a Standard Schema validator of its `data`. */
export type EventSchemas = Record<string, StandardSchemaV1>

export interface StreamDefinition<Schemas extends EventSchemas> {
  name: string
  ordering: Ordering
  events: Schemas
  /** The types that are invalid without a `time`. */
  requireTime?: readonly (keyof NoInfer<Schemas> & string)[]
  /** Gives one spelling to subjects that mean the same key. Throw to reject a subject. */
  normalizeKey?: (subject: string) => string
  /** How many partitions the stream gets when it is first stored. Default 16. */
  partitions?: number
}

export interface Stream<Schemas extends EventSchemas = EventSchemas> {
  readonly name: string
  readonly ordering: Ordering
  readonly events: Schemas
  readonly requireTime: readonly string[]
  readonly normalizeKey: (subject: string) => string
  readonly partitions: number
}

/** An event as a handler sees it. */
export interface Event<Type extends string = string, Data = unknown> {
  readonly stream: string
  readonly source: string
  readonly id: string
  readonly type: Type
  /** The normalised `subject`. */
  readonly key: string
  /** What the type's validator returned. */
  readonly data: Data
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
}

/** The union of a stream's events. Testing `type` narrows `data`. */
export type EventOf<S extends Stream> =
  S extends Stream<infer Schemas>
    ? {
        [Type in keyof Schemas & string]: Event<Type, StandardSchemaV1.InferOutput<Schemas[Type]>>
      }[keyof Schemas & string]
    : never

/** Declares a stream: its event types, and the order in which a key's events apply. */
export function defineStream<Schemas extends EventSchemas>(
  definition: StreamDefinition<Schemas>,
): Stream<Schemas> {
  const { name, ordering, events, requireTime = [], partitions = 16 } = definition
  const invalid = (problem: string) => new EvenkeelError('invalid-definition', `Stream ${name} ${problem}.`)

  checkName('stream', name)
  if (ordering !== 'arrival') throw invalid(`must declare ordering: 'arrival', found ${quote(ordering)}`)
  if (!Number.isInteger(partitions) || partitions < 1 || partitions > 256) {
    throw invalid(`must have 1 to 256 partitions, found ${quote(partitions)}`)
  }
  const schemas = Object.entries(events ?? {})
  if (schemas.length === 0) throw invalid('must list at least one type under events')
  for (const [type, schema] of schemas) {
    if (!schema?.['~standard']) throw invalid(`needs a Standard Schema validator for ${type}`)
  }
  for (const type of requireTime) {
    if (!Object.hasOwn(events, type))
      throw invalid(`requires a time of ${type}, which is not among its events`)
  }
  return { name, ordering, events, requireTime, partitions, normalizeKey: definition.normalizeKey ?? String }
}
