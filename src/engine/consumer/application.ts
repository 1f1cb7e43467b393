import type { Sql } from '../database/database.js'
import { toEvent, validateData } from '../event/reading.js'
import type { Event } from '../event/stream.js'
import type { Incoming } from './admission.js'
import { callHandler } from './handler.js'
import { recordRefusals } from './inbox.js'
import type { JournalEntry } from './journal.js'
import { lockKeys } from './keys.js'
import type { Registered } from './registration.js'

/** The second half of a batch: locks the keys, runs the handler, and records its outcomes. */
export async function applyEvents(
  sql: Sql,
  { id, consumer }: Registered,
  admitted: readonly Incoming[],
): Promise<{ entries: JournalEntry[]; handlerMs: number }> {
  if (admitted.length === 0) return { entries: [], handlerMs: 0 }

  const events: Event[] = []
  for (const incoming of admitted) {
    const data = validateData(incoming)
    events.push(
      toEvent(incoming, (data instanceof Promise ? await data : data).value, incoming.record.ingestedMicros),
    )
  }
  await lockKeys(sql, id, new Set(admitted.map(({ key }) => key)))

  const started = performance.now()
  const refusals = await callHandler(consumer, events, sql)
  const handlerMs = performance.now() - started

  const entries = admitted.map(({ stream, key, record, identity }, index) => ({
    stream: stream.name,
    key,
    record,
    identity,
    refusal: refusals[index],
  }))
  const refused = entries.filter(
    (entry): entry is typeof entry & { refusal: string } => entry.refusal !== undefined,
  )
  await recordRefusals(sql, id, refused)
  return { entries, handlerMs }
}
