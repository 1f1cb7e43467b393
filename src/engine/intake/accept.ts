import type { App } from '../app.js'
import { EvenkeelError } from '../errors.js'
import { type EventIdentity, readEnvelope } from '../event/envelope.js'
import { parseJson } from '../event/json.js'
import { limits } from '../event/limits.js'
import { identify, requireMetadata, unknownType, validateData } from '../event/reading.js'
import { quote } from '../event/text.js'
import type { NewRecord } from '../log/log.js'

/** A CloudEvent to publish. Any further property is an extension attribute. */
export interface CloudEvent extends EventIdentity {
  /** Default `1.0`. */
  specversion?: string
  type: string
  /** The key. */
  subject: string
  time?: string | Date
  data?: unknown
  [extension: string]: unknown
}

/** A valid event, ready for the log. */
export interface Accepted extends NewRecord, EventIdentity {
  fingerprint: string
}

/** Checks every event, given as an object or as JSON text. The first invalid one throws, by name. */
export async function acceptEvents(app: App, events: Iterable<CloudEvent | string>): Promise<Accepted[]> {
  const accepted: Accepted[] = []
  const enforced = new Set(app.consumers.flatMap(({ mode, streams }) => (mode === 'enforce' ? streams : [])))
  let bytes = 0
  for (const [index, event] of withinCount(events).entries()) {
    let parsed: unknown
    try {
      const text = typeof event === 'string' ? event : toJson(event)
      const value = Buffer.from(text)
      if (value.length > limits.eventBytes)
        throw tooLarge(`is ${value.length} bytes, over the limit of 256 KiB an event`)
      bytes += value.length
      if (bytes > limits.requestBytes) throw tooLarge('takes the events past the limit of 16 MiB a request')

      // What a consumer will read: encoding has replaced any raw lone surrogate.
      parsed = parseJson(text.toWellFormed())
      const envelope = readEnvelope(parsed)
      const stream = app.streamOfType.get(envelope.type)
      if (!stream) throw unknownType(envelope.type, app.streamOfType.keys())
      if (enforced.has(stream)) requireMetadata(stream, envelope)
      const identified = identify(stream, envelope)
      const data = validateData(identified)
      if (data instanceof Promise) await data

      const { key, identity, fingerprint } = identified
      accepted.push({
        stream: stream.name,
        key,
        identity,
        fingerprint,
        value,
        source: envelope.source,
        id: envelope.id,
      })
    } catch (error) {
      throw error instanceof EvenkeelError ? naming(error, index, parsed) : error
    }
  }
  return accepted
}

function withinCount<T>(events: Iterable<T>): T[] {
  const list: T[] = []
  for (const event of events) {
    if (list.push(event) > limits.requestEvents) {
      throw tooLarge('There are more events than the limit of 10,000 a request. Nothing was stored.')
    }
  }
  return list
}

function toJson(event: CloudEvent): string {
  return JSON.stringify(
    { specversion: '1.0', ...event },
    function (this: Record<string, unknown>, name, value: unknown) {
      // JSON would turn these into null without a word.
      const original = this[name]
      if ((typeof original === 'number' || original instanceof Date) && !Number.isFinite(Number(original))) {
        throw new EvenkeelError('invalid-event', `${name} is ${original}, which JSON cannot hold`, {
          location: { field: name },
        })
      }
      return typeof value === 'bigint' ? String(value) : value
    },
  )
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
