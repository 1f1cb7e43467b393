import type { App } from '../app.js'
import { EvenkeelError } from '../errors.js'
import { type CloudEvent, toJson } from '../event/cloud-event.js'
import { invalidField, readEnvelope } from '../event/envelope.js'
import type { Event } from '../event/event.js'
import { parseJson } from '../event/json.js'
import { limits } from '../event/limits.js'
import { identify, requireMetadata, unknownType, validateData } from '../event/reading.js'
import { publicTypes } from '../event/stream.js'
import { quote } from '../event/text.js'
import { type Trace, withTrace } from '../event/trace.js'
import type { Log, NewRecord } from '../log/log.js'
import { jsonVersion } from '../ordering/version.js'

/** An event that has been found valid, and is not stored yet. */
export type ValidEvent = Pick<Event, 'stream' | 'source' | 'id' | 'type' | 'key' | 'version' | 'data'>

/** The same, ready for the log. */
export type Accepted = NewRecord & ValidEvent & { fingerprint: string }

interface Intent {
  log: Log['kind']
  /** A handler publishes them, so they may be of internal types. */
  own?: boolean
  /** Set on each event, over any that it has of the same name. */
  attributes?: Readonly<Record<string, string>>
  trace?: Trace
}

/** Checks every event, given as an object or as JSON text. The first invalid one throws, by name. */
export async function acceptEvents(
  app: App,
  events: Iterable<CloudEvent | string>,
  { log, own = false, attributes = {}, trace }: Intent,
): Promise<Accepted[]> {
  const added = JSON.stringify(attributes).slice(1, -1)
  const accepted: Accepted[] = []
  const enforced = new Set(app.consumers.flatMap(({ mode, streams }) => (mode === 'enforce' ? streams : [])))
  let bytes = 0
  for (const [index, event] of withinCount(events).entries()) {
    let parsed: unknown
    try {
      const text = typeof event === 'string' ? event : toJson(event)
      // Of two members with one name, the later counts.
      const stamped = added ? `${text.trimEnd().slice(0, -1)},${added}}` : text
      const value = Buffer.from(stamped)
      if (value.length > limits.eventBytes) {
        const counted = added && ` with the added ${Object.keys(attributes).join(' and ')}`
        throw tooLarge(`is ${value.length} bytes${counted}, over the limit of 256 KiB an event`)
      }
      bytes += value.length - (added ? Buffer.byteLength(added) + 1 : 0)
      if (bytes > limits.requestBytes) throw tooLarge('takes the events past the limit of 16 MiB a request')

      // What a consumer will read: encoding has replaced any raw lone surrogate.
      parsed = parseJson(text.toWellFormed())
      const envelope = readEnvelope(parsed)
      const stream = app.streamOfType.get(envelope.type)
      if (!stream) throw unknownType(envelope.type, publicTypes(app.streams))
      if (!own && stream.internal.includes(envelope.type))
        throw invalidField(
          'type',
          `${quote(envelope.type)} is internal, and only the app itself publishes it`,
        )
      if (log === 'kafka' && stream.decode) {
        const problem = `${quote(envelope.type)} comes from topic ${stream.topic}, whose records are not CloudEvents; send it through that topic's own producer`
        throw invalidField('type', problem)
      }
      if (enforced.has(stream)) requireMetadata(stream, envelope)
      const identified = identify(stream, envelope)
      const validating = validateData(identified)
      const { value: data } = validating instanceof Promise ? await validating : validating

      const { key, identity, fingerprint } = identified
      const { source, id, type } = envelope
      const version = envelope.version === undefined ? undefined : jsonVersion(envelope.version)
      accepted.push({
        stream: stream.name,
        source,
        id,
        type,
        key,
        version,
        data,
        identity,
        fingerprint,
        value: withTrace(value, envelope.attributes, trace),
      })
    } catch (error) {
      throw error instanceof EvenkeelError ? naming(error, index, parsed) : error
    }
  }
  return accepted
}

export function withinCount<T>(events: Iterable<T>): T[] {
  const list: T[] = []
  for (const event of events) {
    if (list.push(event) > limits.requestEvents) {
      throw tooLarge('There are more events than the limit of 10,000 a request. Nothing was stored.')
    }
  }
  return list
}

function tooLarge(message: string): EvenkeelError {
  return new EvenkeelError('limit-exceeded', message)
}

function naming(error: EvenkeelError, index: number, parsed: unknown): EvenkeelError {
  const { source, id } = Object(parsed) as Record<string, unknown>
  const named = typeof id === 'string' ? ` (id ${quote(id)})` : ''
  const short = (value: unknown) =>
    typeof value === 'string' ? value.slice(0, limits.attributeCharacters) : undefined
  return new EvenkeelError(error.code, `Event ${index}${named}: ${error.message}. Nothing was stored.`, {
    location: { index, source: short(source), id: short(id), field: error.location.field },
  })
}
