import { setImmediate } from 'node:timers/promises'
import { describeError } from '../error-text.js'
import { type Envelope, parseEnvelope } from '../event/envelope.js'
import { identityHash } from '../event/fingerprint.js'
import { eventOfRecord, traceOfRecord } from '../event/kafka-binding.js'
import { identify, requireMetadata } from '../event/reading.js'
import type { Stream } from '../event/stream.js'
import { withTrace } from '../event/trace.js'
import { type Partition, partitionName, type Slice } from '../log/log.js'
import type { Incoming } from './pending.js'
import { type Registered, streamOf } from './registration.js'
import type { Kept } from './set-aside.js'

/** Between these, a transaction under way can send its next statement, and a request be answered. */
const PARSED_AT_ONCE = 128

/** A record with its place in the log, which stands for an identity that it lacks or may not use. */
export interface Placed extends Incoming {
  partition: Partition
  offset: number
}

/**
 * Reads the records in order of ingestion, so that of two events with one identity the earlier is the
 * one that applies. A record that cannot be given a place among its key's events is a dead letter.
 */
export async function readIncoming(
  registered: Registered,
  slices: readonly Slice[],
): Promise<{ events: Placed[]; deadLetters: Kept[]; filtered: number }> {
  const { consumer } = registered
  const events: Placed[] = []
  const deadLetters: Kept[] = []
  let filtered = 0
  let parsed = 0
  for (const { from, records } of slices) {
    const stream = streamOf(registered, from.stream) as Stream
    for (const [index, logged] of records.entries()) {
      if (++parsed % PARSED_AT_ONCE === 0) await setImmediate()
      const { kafka, ingestedMicros } = logged
      let envelope: Envelope | undefined
      try {
        // From here on an event is in the JSON format, so its queue and the journal need no decoder.
        const value = kafka ? eventOfRecord(kafka, stream.decode) : logged.value
        if (!value) {
          filtered++
          continue
        }
        envelope = parseEnvelope(value)
        if (consumer.mode === 'enforce' && !consumer.ignore.includes(envelope.type))
          requireMetadata(stream, envelope)
        const offset = kafka?.offset ?? from.offset + index
        const { key, identity, fingerprint } = identify(stream, envelope)
        const record = kafka
          ? { value: withTrace(value, envelope.attributes, traceOfRecord(kafka)), ingestedMicros }
          : logged
        if (record.value !== value) envelope = parseEnvelope(record.value)
        events.push({ stream, envelope, key, identity, fingerprint, record, partition: from, offset })
      } catch (error) {
        const identity = envelope && identityHash(envelope)
        deadLetters.push({ stream, record: logged, kafka, envelope, identity, error: describeError(error) })
      }
    }
  }
  events.sort((a, b) => a.record.ingestedMicros - b.record.ingestedMicros)
  return { events, deadLetters, filtered }
}

/** The event under an identity of its own, which the inbox does not know. No source holds a NUL, so none has it. */
export function anonymous(event: Placed): Placed {
  const { partition, offset, record } = event
  const id = `${partitionName(partition)} ${offset} ${record.ingestedMicros}`
  return { ...event, identity: identityHash({ source: '\0', id }) }
}
