import type { App } from '../app.js'
import { EvenkeelError } from '../errors.js'
import { type CloudEvent, toJson } from '../event/cloud-event.js'
import { type EventIdentity, invalidField, readEnvelope } from '../event/envelope.js'
import { parseJson } from '../event/json.js'
import { limits } from '../event/limits.js'
import { identify, requireMetadata, unknownType, validateData } from '../event/reading.js'
import { quote } from '../event/text.js'
import type { Log, NewRecord } from '../log/log.js'

/** A valid event, ready for the log. */
export interface Accepted extends NewRecord, EventIdentity {
  fingerprint: string
}

/** Checks every event, given as an object or as JSON text. The first invalid one throws, by name. */
export async function acceptEvents(
  app: App,
  log: Log['kind'],
  events: Iterable<CloudEvent | string>,
): Promise<Accepted[]> {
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
      if (log === 'kafka' && stream.decode) {
        const problem = `${quote(envelope.type)} comes from topic ${stream.topic}, whose records are not CloudEvents; send it through that topic's own producer`
        throw invalidField('type', problem)
      }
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
