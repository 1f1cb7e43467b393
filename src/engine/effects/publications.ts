// Publishing an event is an effect, named after its stream.

import type { App } from '../app.js'
import { EvenkeelError } from '../errors.js'
import { type CloudEvent, toJson } from '../event/cloud-event.js'
import { LARGEST_VERSION, parseEnvelope, readEnvelope } from '../event/envelope.js'
import { identityHash } from '../event/fingerprint.js'
import { keyOf, unknownType } from '../event/reading.js'
import type { Stream } from '../event/stream.js'
import { withTrace } from '../event/trace.js'
import { acceptEvents } from '../intake/accept.js'
import type { NewRecord } from '../log/log.js'
import type { Effect } from './effect.js'
import type { Declared } from './outbox.js'

/** No effect of an app has a colon in its name. */
export function publicationName(stream: string): string {
  return `publish:${stream}`
}

export function isPublication(name: string): boolean {
  return name.startsWith(publicationName(''))
}

/** Its key is the event's own, and its payload the event, as yet without any version that it is to be given. */
export function toPublication(app: App, event: CloudEvent, businessKey: string): Declared {
  const stream = app.streamOfType.get(event.type)
  if (!stream) throw unknownType(event.type, app.streamOfType.keys())
  if (stream.decode) {
    const message = `Stream ${stream.name} is read through a decoder, so only its topic's own producer can publish to it.`
    throw new EvenkeelError('invalid-effect', message)
  }
  const payload = toJson({ ...event, aggregateversion: event.aggregateversion ?? undefined })
  const { subject, epoch, version } = readEnvelope(JSON.parse(payload))
  const key = keyOf(stream, subject)
  const countedIn = stream.ordering === 'version' && version === undefined ? epoch : undefined
  return { name: publicationName(stream.name), businessKey, key, subject: key, payload, countedIn }
}

/** Throws for an event that intake would turn away, while its sender can still be told. */
export function checkPublications(
  app: App,
  publications: readonly Declared[],
  { own }: { own: boolean },
): Promise<unknown> {
  const events = publications.map(({ payload, countedIn }) =>
    withVersion(payload, countedIn === undefined ? null : String(LARGEST_VERSION)),
  )
  return acceptEvents(app, events, { log: 'postgresql', own })
}

export function withVersion(payload: string, version: string | null): string {
  if (version === null) return payload
  // An integer attribute of CloudEvents has 32 bits.
  const written = Number(version) < 2 ** 31 ? version : `"${version}"`
  return `{"aggregateversion":${written},${payload.slice(1)}`
}

/**
 * An outage of the log is waited out, however long. The event is not validated again: it was accepted
 * when it was queued, perhaps by newer code than this.
 */
export function publisher(stream: Stream, append: (record: NewRecord) => Promise<unknown>): Effect {
  return {
    timeoutMs: 10_000,
    // Those that are under way together share one append.
    concurrency: 500,
    retry: { attempts: Number.POSITIVE_INFINITY, firstPauseMs: 200, longestPauseMs: 5000 },
    deliver(event, { trace }) {
      const json = Buffer.from(event as string)
      const envelope = parseEnvelope(json)
      return append({
        stream: stream.name,
        key: keyOf(stream, envelope.subject),
        identity: identityHash(envelope),
        value: withTrace(json, envelope.attributes, trace),
      })
    },
  }
}
