import { EvenkeelError } from '../errors.js'
import { checkOptions } from '../options.js'
import type { CloudEvent } from './cloud-event.js'
import { parseJson } from './json.js'
import type { Decode, KafkaRecord } from './kafka-binding.js'
import { recordText } from './text.js'

type Scalar = string | number | bigint

/** The attributes that a record's own fields give. An `id` or a `subject` may be a number. */
export interface Attributes extends Partial<Pick<CloudEvent, 'source' | 'type' | 'time' | 'data'>> {
  id?: Scalar
  subject?: Scalar
  aggregateversion?: Scalar
  [extension: string]: unknown
}

/** Says which of a record's fields are the event's attributes, or with null that it is no event. */
export type Describe<Json> = (json: Json, record: KafkaRecord) => Attributes | null

/**
 * Decodes a topic of JSON values. `describe` must name the `type` and the `id`. Unless it says otherwise, the
 * source is `/streams/NAME`, the subject is the record's key, and the data is the whole value. Tombstones are passed over.
 */
export function plainJson<Json = Record<string, string>>(describe: Describe<Json>): Decode {
  return (record) => {
    if (record.value === null) return null
    const data = parseJson(recordText(record.value))
    return completed(record, describe(data as Json, record), { data }, recordText)
  }
}

export interface OutboxOptions<Json> {
  /** Whether the router places any column in the envelope, which then holds the payload as `payload`. */
  envelope?: boolean
  /** Changes any of the attributes. */
  describe?: Describe<Json>
}

/**
 * Decodes what Debezium's outbox event router writes as JSON, with or without schemas. The router must
 * place the type as `eventType` or `type`, and any version as `aggregateversion`, in a header or the envelope.
 */
export function debeziumOutbox<Json = Record<string, string>>(options: OutboxOptions<Json> = {}): Decode {
  checkOptions(
    options,
    ['envelope', 'describe'],
    (problem) => new EvenkeelError('invalid-definition', `debeziumOutbox ${problem}.`),
  )
  const { describe = () => ({}) } = options
  return (record) => {
    const header = (name: string) => {
      const bytes = record.headers.get(name)
      return bytes ? connectText(bytes) : undefined
    }
    const id = header('id')
    if (record.value === null && id === undefined) return null

    const value = record.value && withoutSchema(parseJson(recordText(record.value)))
    const typeInHeader = header('eventType') ?? header('type')
    const envelope = options.envelope !== false && hasMembers(value, 'payload') ? value : undefined
    if (envelope && typeInHeader !== undefined && !options.envelope) {
      throw new Error(
        'the value has a member named payload, so it may be an envelope or the data itself. Give debeziumOutbox the option envelope, true or false',
      )
    }
    const payload = envelope ? envelope.payload : value
    // Unless the router is told to expand it, the payload column comes as a string.
    const data = typeof payload === 'string' ? parseJson(payload) : payload
    // No `time`: the record's own is new each time that the connector sends a row again, which would be a conflict.
    const found = {
      id,
      type: (typeInHeader ?? envelope?.eventType ?? envelope?.type) as string | undefined,
      aggregateversion: header('aggregateversion') ?? (envelope?.aggregateversion as Scalar | undefined),
      data,
    }
    return completed(record, describe(data as Json, record), found, connectText)
  }
}

function completed(
  { stream, key }: KafkaRecord,
  described: Attributes | null,
  found: Attributes,
  keyText: (key: Buffer) => string,
): Partial<CloudEvent> | null {
  if (described === null) return null
  if (typeof described !== 'object' || described instanceof Promise)
    throw new EvenkeelError('invalid-event', 'the function given to a decoder must return attributes or null')
  // Not the topic's name: a copy under another would give every event a new identity.
  const { id, subject, ...rest } = { source: `/streams/${stream}`, ...found, ...described }
  // Only then is the key read, since it need not be text.
  const keyed = 'subject' in described ? subject : key && keyText(key)
  return { ...rest, id: asText(id), subject: asText(keyed) }
}

/** Anything but a number is left for the envelope's checks to name. */
function asText(value: unknown): string {
  return (typeof value === 'number' || typeof value === 'bigint' ? String(value) : value) as string
}

/** A key or a header, from Kafka Connect's string converter or from its JSON one. */
function connectText(bytes: Buffer): string {
  const text = recordText(bytes)
  return /^(?:".*"|\{"schema":.*\})$/s.test(text) ? asText(withoutSchema(parseJson(text))) : text
}

function withoutSchema(json: unknown): unknown {
  return hasMembers(json, 'schema', 'payload') && Object.keys(json).length === 2 ? json.payload : json
}

function hasMembers(json: unknown, ...names: string[]): json is Record<string, unknown> {
  return typeof json === 'object' && json !== null && names.every((name) => Object.hasOwn(json, name))
}
