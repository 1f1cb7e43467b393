import { types } from 'node:util'
import type { StandardSchemaV1 } from '@standard-schema/spec'
import { EvenkeelError } from '../errors.js'
import { checkName, isTopicName } from '../names.js'
import { checkFunctions, checkOptions, type Invalid } from '../options.js'
import type { Event } from './event.js'
import { completeGapPolicy, type FullGapPolicy, type GapPolicy } from './gap-policy.js'
import type { Decode } from './kafka-binding.js'
import { quote } from './text.js'
import { type Upcaster, upcastersProblem } from './upcasting.js'

export const ORDERINGS = ['version', 'latest', 'arrival'] as const

/** How a key's events are ordered. */
export type Ordering = (typeof ORDERINGS)[number]

/** For each event type, a Standard Schema validator of its `data`. */
export type EventSchemas = Record<string, StandardSchemaV1>

type OrderingOptions =
  | {
      /** In the order of `aggregateversion`, for state machines. An event that comes early waits. */
      ordering: 'version'
      /** `'any'` lets a key start at the first version seen, for a consumer that joins in mid-history. Default 1. */
      firstVersion?: 1 | 'any'
      gaps?: GapPolicy
    }
  | {
      /** The newest wins and an older one is stale, for events that carry a whole state. */
      ordering: 'latest'
      /** Which time says what is newest: the sender's, or the log's. */
      by: 'occurred' | 'ingested'
    }
  | {
      /** In log order, for deltas and decisions. A late event is never discarded. */
      ordering: 'arrival'
    }

export type StreamDefinition<Schemas extends EventSchemas> = OrderingOptions & {
  name: string
  events: Schemas
  /** For each type whose data has changed, the steps from `dataversion` 1 to the current one. */
  upcasters?: { readonly [Type in keyof NoInfer<Schemas>]?: readonly Upcaster[] }
  /** The types that are invalid without a `time`. */
  requireTime?: readonly (keyof NoInfer<Schemas> & string)[]
  /** The types that only the app's own handlers may publish. */
  internal?: readonly (keyof NoInfer<Schemas> & string)[]
  /** Gives one spelling to subjects that mean the same key. Throw to reject a subject. */
  normalizeKey?: (subject: string) => string
  /** How many partitions the stream gets when it is first stored. Default 16. */
  partitions?: number
  /** On Kafka, an existing topic of your own. Default `evenkeel.NAME`, which is made if it is missing. */
  topic?: string
  /** Reads a `topic` whose records are not CloudEvents. `plainJson` and `debeziumOutbox` make one. */
  decode?: Decode
}

export interface Stream<Schemas extends EventSchemas = EventSchemas> {
  readonly name: string
  readonly ordering: Ordering
  /** The time that governs a `latest` stream. */
  readonly by: 'occurred' | 'ingested' | undefined
  readonly firstVersion: 1 | 'any'
  readonly gaps: FullGapPolicy
  readonly events: Schemas
  readonly upcasters: ReadonlyMap<string, readonly Upcaster[]>
  readonly requireTime: readonly string[]
  readonly internal: readonly string[]
  readonly normalizeKey: (subject: string) => string
  readonly partitions: number
  readonly topic: string | undefined
  readonly decode: Decode | undefined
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
  const { name, events, upcasters, requireTime = [], normalizeKey = String, partitions = 16 } = definition
  const invalid: Invalid = (problem) => new EvenkeelError('invalid-definition', `Stream ${name} ${problem}.`)

  checkName('a stream', name)
  const order = readOrdering(definition, invalid)
  const { internal = [], topic, decode } = definition
  checkFunctions({ normalizeKey, decode }, invalid)
  if (topic !== undefined && !isTopicName(topic))
    throw invalid(`needs a topic of up to 249 letters, digits, dots, - and _, found ${quote(topic)}`)
  if (decode && !topic) throw invalid('must name the topic that its decode is for')
  if (types.isAsyncFunction(decode)) throw invalid('needs a decode that is not async')
  if (!Number.isInteger(partitions) || partitions < 1 || partitions > 256) {
    throw invalid(`must have 1 to 256 partitions, found ${quote(partitions)}`)
  }
  const schemas = Object.entries(events ?? {})
  if (schemas.length === 0) throw invalid('must list at least one type under events')
  for (const [type, schema] of schemas) {
    if (!schema?.['~standard']) throw invalid(`needs a Standard Schema validator for ${type}`)
  }
  const lifts = new Map(Object.entries(upcasters ?? {}) as [string, readonly Upcaster[]][])
  for (const type of [...requireTime, ...internal, ...lifts.keys()]) {
    if (!Object.hasOwn(events, type)) throw invalid(`names ${type}, which is not among its events`)
    const problem = upcastersProblem(lifts.get(type) ?? [])
    if (problem) throw invalid(`needs, for ${type}, ${problem}`)
  }
  return {
    name,
    ...order,
    events,
    upcasters: lifts,
    requireTime,
    internal,
    partitions,
    normalizeKey,
    topic,
    decode,
  }
}

/** The types that senders outside the app may use. */
export function publicTypes(streams: readonly Stream[]): string[] {
  return streams.flatMap(({ events, internal }) =>
    Object.keys(events).filter((type) => !internal.includes(type)),
  )
}

const OPTIONS = [
  'name',
  'ordering',
  'events',
  'upcasters',
  'requireTime',
  'internal',
  'normalizeKey',
  'partitions',
  'topic',
  'decode',
]
const OPTIONS_OF = new Map([
  ['version', ['firstVersion', 'gaps']],
  ['latest', ['by']],
  ['arrival', []],
])

function readOrdering(
  options: Pick<Stream, 'ordering'> & Partial<Pick<Stream, 'by' | 'firstVersion'> & { gaps: GapPolicy }>,
  invalid: Invalid,
): Pick<Stream, 'ordering' | 'by' | 'firstVersion' | 'gaps'> {
  const { ordering, by, firstVersion = 1, gaps = {} } = options
  const known = OPTIONS_OF.get(ordering)
  if (!known)
    throw invalid(`must declare ordering: 'version', 'latest' or 'arrival', found ${quote(ordering)}`)
  checkOptions(options, [...OPTIONS, ...known], (problem) => invalid(`under ${ordering} ordering ${problem}`))
  if (ordering === 'latest' && by !== 'occurred' && by !== 'ingested')
    throw invalid(`must declare which time is the latest, by: 'occurred' or 'ingested', found ${quote(by)}`)
  if (firstVersion !== 1 && firstVersion !== 'any')
    throw invalid(`must have a firstVersion of 1 or 'any', found ${quote(firstVersion)}`)
  return { ordering, by, firstVersion, gaps: completeGapPolicy(gaps, invalid) }
}
