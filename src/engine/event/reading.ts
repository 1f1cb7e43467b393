import type { StandardSchemaV1 } from '@standard-schema/spec'
import { EvenkeelError, messageOf } from '../errors.js'
import { jsonVersion } from '../ordering/version.js'
import { type Envelope, invalidField } from './envelope.js'
import { type Event, occurredMicros } from './event.js'
import { fingerprint, identityHash } from './fingerprint.js'
import { limits } from './limits.js'
import type { Stream } from './stream.js'
import { quote, storableText } from './text.js'
import { upcast } from './upcasting.js'

// Intake and consumers read an event through the same two steps, so what one accepts the other can apply.

/** An event placed in its stream: enough to tell a new one from a repeat or a conflict. */
export interface Identified {
  stream: Stream
  envelope: Envelope
  key: string
  identity: string
  fingerprint: string
}

export function identify(stream: Stream, envelope: Envelope): Identified {
  const key = keyOf(stream, envelope.subject)
  return { stream, envelope, key, identity: identityHash(envelope), fingerprint: fingerprint(envelope, key) }
}

/** What a consumer must have to apply an event once and in order, and does without while it only observes. */
export function requireMetadata(stream: Stream, { id, version }: Envelope): void {
  if (id === '') throw invalidField('id', 'is required')
  if (stream.ordering === 'version' && version === undefined)
    throw invalidField('aggregateversion', `is required, because stream ${stream.name} is ordered by version`)
}

export function keyOf(stream: Stream, subject: string): string {
  let key: string
  try {
    key = stream.normalizeKey(subject)
  } catch (error) {
    throw invalidField('subject', messageOf(error))
  }
  if (key.length > limits.keyCharacters) {
    throw invalidField('subject', `is longer than the limit of ${limits.keyCharacters} characters`)
  }
  if (key === '' || key !== storableText(key))
    throw invalidField('subject', `gives the unusable key ${quote(key)}`)
  return key
}

export function unknownType(type: string, known: Iterable<string>): EvenkeelError {
  return invalidField('type', `${quote(type)} is unknown; expected one of ${[...known].join(', ')}`)
}

/** The event's data as its validator returns it. Most validators answer at once, and then so does this. */
export function validateData({
  stream,
  envelope,
}: Pick<Identified, 'stream' | 'envelope'>): { value: unknown } | Promise<{ value: unknown }> {
  const { type } = envelope
  const schema = Object.hasOwn(stream.events, type) ? stream.events[type] : undefined
  if (!schema) throw unknownType(type, Object.keys(stream.events))
  if (envelope.timeMicros === undefined && stream.requireTime.includes(type)) {
    throw invalidField('time', `is required for ${type}`)
  }
  const data = upcast(envelope, stream.upcasters.get(type))
  const result = schema['~standard'].validate(data)
  const lifted = data === envelope.data ? '' : `, once lifted from dataversion ${envelope.dataVersion}`
  return result instanceof Promise ? result.then((later) => valid(later, lifted)) : valid(result, lifted)
}

function valid(result: StandardSchemaV1.Result<unknown>, lifted: string): { value: unknown } {
  if (!result.issues) return result
  const [issue] = result.issues
  const path = (issue?.path ?? []).map((step) => String(typeof step === 'object' ? step.key : step))
  const field = ['data', ...path].join('.')
  throw new EvenkeelError('invalid-event', `${field}: ${issue?.message ?? 'is invalid'}${lifted}`, {
    location: { field },
  })
}

export function toEvent(
  { stream, envelope, key }: Pick<Identified, 'stream' | 'envelope' | 'key'>,
  data: unknown,
  ingested: number,
  recorded: Event['recorded'],
): Event {
  const { source, id, type, timeMicros: claimed, version, epoch, attributes } = envelope
  const occurred = occurredMicros(claimed, ingested)
  return {
    stream: stream.name,
    source,
    id,
    type,
    key,
    data,
    version: version === undefined ? undefined : jsonVersion(version),
    epoch: jsonVersion(epoch),
    occurredAt: new Date(Math.floor(occurred / 1000)),
    ingestedAt: new Date(Math.floor(ingested / 1000)),
    micros: { occurred, ingested, claimed },
    attributes,
    recorded,
  }
}
