import { type Event, occurredMicros } from '../event/event.js'
import type { Identified } from '../event/reading.js'
import type { LogRecord } from '../log/log.js'
import type { Orderable } from '../ordering/steps.js'
import type { Consumer } from './consumer.js'

export interface Incoming extends Identified {
  record: LogRecord
}

/** As much of an event as it takes to give it to a handler. */
export type Applicable = Omit<Incoming, 'fingerprint'> & Partial<Pick<Event, 'recorded'>>

/** Where an event was when its batch began. */
export interface Origin {
  from: 'log' | 'backlog' | 'early'
  /** Its place among the batch's events from the log, or 0. */
  rank: number
  parkedMicros?: number
  /** A repeat or a conflict that `observe` mode lets through. */
  repeated: boolean
}

/** An event that is admitted and not yet settled. */
export interface Pending extends Incoming, Orderable, Origin {
  ignored: boolean
}

export function toPending(consumer: Consumer, incoming: Incoming, origin: Origin): Pending {
  const { stream, envelope, key, identity, fingerprint, record } = incoming
  const { from, rank, parkedMicros, repeated } = origin
  const { epoch, version: number } = envelope
  const ignored = consumer.ignore.includes(envelope.type)

  const versioned = stream.ordering === 'version' && number !== undefined && !repeated
  const version = versioned ? { epoch, number } : undefined
  // An ignored event holds no state, so it must not make a real one look old.
  const timed = stream.ordering === 'latest' && !repeated && !ignored
  const claimed = stream.by === 'occurred' ? envelope.timeMicros : undefined
  const micros = timed ? occurredMicros(claimed, record.ingestedMicros) : undefined
  // Spelled out, since spreading two objects is several times slower and this runs for every event.
  return {
    stream,
    envelope,
    key,
    identity,
    fingerprint,
    record,
    from,
    rank,
    parkedMicros,
    repeated,
    ignored,
    version,
    micros,
  }
}
