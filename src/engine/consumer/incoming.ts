import { type Envelope, parseEnvelope } from '../event/envelope.js'
import { identityHash } from '../event/fingerprint.js'
import { identify, requireMetadata } from '../event/reading.js'
import type { Stream } from '../event/stream.js'
import { type LogRecord, partitionName, type Slice } from '../log/log.js'
import { describeError } from '../parking/queue.js'
import type { Incoming } from './pending.js'
import { type Registered, streamOf } from './registration.js'
import type { Kept } from './set-aside.js'

/** A record with its place in the log, which stands for an identity that it lacks or may not use. */
export interface Placed extends Incoming {
  slice: Slice
  index: number
}

/**
 * Reads the records in order of ingestion, so that of two events with one identity the earlier is the
 * one that applies. A record that cannot be given a place among its key's events is a dead letter.
 */
export function readIncoming(
  registered: Registered,
  slices: readonly Slice[],
): { events: Placed[]; deadLetters: Kept[] } {
  const { consumer } = registered
  const events: Placed[] = []
  const deadLetters: Kept[] = []
  for (const slice of slices) {
    const stream = streamOf(registered, slice.stream) as Stream
    for (const [index, record] of slice.records.entries()) {
      let envelope: Envelope | undefined
      try {
        envelope = parseEnvelope(record.value)
        if (consumer.mode === 'enforce' && !consumer.ignore.includes(envelope.type))
          requireMetadata(stream, envelope)
        events.push(Object.assign(identify(stream, envelope), { record, slice, index }))
      } catch (error) {
        deadLetters.push(deadLetter(stream, record, envelope, error))
      }
    }
  }
  return { events: events.sort((a, b) => a.record.ingestedMicros - b.record.ingestedMicros), deadLetters }
}

/** The event under an identity of its own, which the inbox does not know. No source holds a NUL, so none has it. */
export function anonymous(event: Placed): Placed {
  const { slice, index, record } = event
  const id = `${partitionName(slice)} ${slice.offset + index} ${record.ingestedMicros}`
  return { ...event, identity: identityHash({ source: '\0', id }) }
}

function deadLetter(stream: Stream, record: LogRecord, envelope: Envelope | undefined, error: unknown): Kept {
  return {
    stream,
    record,
    envelope,
    identity: envelope && identityHash(envelope),
    error: describeError(error),
  }
}
