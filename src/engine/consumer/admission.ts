import type { Sql } from '../database/database.js'
import { readEnvelope } from '../event/envelope.js'
import { parseJson } from '../event/json.js'
import { type Identified, identify } from '../event/reading.js'
import type { Stream } from '../event/stream.js'
import type { LogRecord, Slice } from '../log/log.js'
import { type Admission, admit } from '../ordering/admit.js'
import { keepConflicts } from './conflicts.js'
import { claim } from './inbox.js'
import { advance } from './positions.js'

export interface Incoming extends Identified {
  record: LogRecord
}

/** In order of ingestion, so that of two events with one identity the earlier is the one that applies. */
export function readIncoming(streams: readonly Stream[], slices: readonly Slice[]): Incoming[] {
  const incoming = slices.flatMap((slice) => {
    const stream = streams.find(({ name }) => name === slice.stream) as Stream
    return slice.records.map((record) =>
      Object.assign(identify(stream, readEnvelope(parseJson(record.value.toString()))), { record }),
    )
  })
  return incoming.sort((a, b) => a.record.ingestedMicros - b.record.ingestedMicros)
}

/** The first half of a batch: moves the position, claims the identities, and decides what is to be applied. */
export async function admitBatch(
  sql: Sql,
  consumerId: number,
  slices: readonly Slice[],
  incoming: readonly Incoming[],
): Promise<Admission<Incoming> & { batch: string }> {
  const batch = await advance(sql, consumerId, slices)
  const admission = admit(incoming, await claim(sql, consumerId, batch, incoming))
  await keepConflicts(sql, consumerId, admission.conflicts)
  return { ...admission, batch }
}
