import { EvenkeelError } from '../errors.js'
import { fromBinaryMode } from './binding.js'
import { type CloudEvent, toJson } from './cloud-event.js'
import { invalidField } from './envelope.js'
import { limits } from './limits.js'
import { attributeText, quote, recordText } from './text.js'
import { type Trace, traceOf } from './trace.js'

/** A record of a topic, as `decode` gets it. */
export interface KafkaRecord {
  /** The stream that it is read for. */
  readonly stream: string
  readonly topic: string
  /** Tells a topic from an earlier one of the same name, whose offsets it reuses. */
  readonly topicId: string
  readonly partition: number
  readonly offset: number
  /** In milliseconds since 1970, or -1 if it has none. */
  readonly timestamp: number
  readonly key: Buffer | null
  /** Null in a tombstone. */
  readonly value: Buffer | null
  /** Of two with one name, the last. */
  readonly headers: ReadonlyMap<string, Buffer | null>
}

/** Makes the CloudEvent that a record stands for, or null to pass over it. If it throws, the record is a dead letter. */
export type Decode = (record: KafkaRecord) => Partial<CloudEvent> | null

export const STRUCTURED = 'application/cloudevents+json'
const PREFIX = 'ce_'

/** The event in a record, in the JSON format. Null if the record is not meant to hold one. */
export function eventOfRecord(record: KafkaRecord, decode: Decode | undefined): Buffer | null {
  const { value, headers } = record
  if (value && value.length > limits.eventBytes)
    throw new EvenkeelError(
      'limit-exceeded',
      `the record is ${value.length} bytes, over the limit of 256 KiB an event`,
    )
  if (decode) return decoded(record, decode)

  // Many producers send the JSON format without saying so, and only the attributes mark binary mode for sure.
  const contentType = headers.get('content-type')?.toString()
  if (/^application\/cloudevents/i.test(contentType ?? '')) return value
  const attributes = [...headers]
    .filter(([name]) => name.startsWith(PREFIX))
    .map(([name, bytes]): [string, string | null] => [
      name.slice(PREFIX.length),
      bytes && attributeText(bytes, () => invalidField(name, 'is not UTF-8 text')),
    ])
  if (attributes.length === 0) return value
  if (value && contentType) attributes.push(['datacontenttype', contentType])
  return Buffer.from(fromBinaryMode(attributes, value ? recordText(value) : ''))
}

/** The trace that an instrumented producer puts in a record's headers. */
export function traceOfRecord({ headers }: KafkaRecord): Trace | undefined {
  return traceOf({
    traceparent: headers.get('traceparent')?.toString(),
    tracestate: headers.get('tracestate')?.toString(),
  })
}

function decoded(record: KafkaRecord, decode: Decode): Buffer | null {
  let event: unknown
  try {
    event = decode(record)
  } catch (cause) {
    throw new EvenkeelError('invalid-event', 'decode failed', { cause })
  }
  if (event === null) return null
  // A forgotten `return` must not drop every record in silence.
  if (typeof event === 'object' && !(event instanceof Promise)) return Buffer.from(toJson(event))
  if (event instanceof Promise) event.catch(() => {})
  const found = event instanceof Promise ? 'a promise' : quote(event)
  throw new EvenkeelError('invalid-event', `decode must return an event or null, found ${found}`)
}
