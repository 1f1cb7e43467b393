import type { Store } from '../database/store.js'
import { DEFAULT_TIMEOUT_MS } from '../database/transaction.js'
import type { Slice } from '../log/log.js'
import { admitBatch, readIncoming } from './admission.js'
import { applyEvents } from './application.js'
import { writeJournal } from './journal.js'
import type { Registered } from './registration.js'

export interface BatchReport {
  handled: number
  handlerMs: number
  conflicts: number
}

/**
 * Settles the slices in one transaction: position, inbox, the handler's writes and the journal
 * commit together or not at all. The engine's statements do not grow in number with the batch.
 * Locks are always taken in one order: positions, identities, keys, the journal's counter.
 */
export function settleBatch(
  store: Store,
  registered: Registered,
  slices: readonly Slice[],
): Promise<BatchReport> {
  const { id, consumer } = registered
  const incoming = readIncoming(consumer.streams, slices)
  return store.transaction(
    async (sql) => {
      const { batch, apply, repeats, conflicts } = await admitBatch(sql, id, slices, incoming)
      const { entries, handlerMs } = await applyEvents(sql, registered, apply)
      await writeJournal(sql, id, batch, entries, { repeats: repeats.length, conflicts: conflicts.length })
      return { handled: entries.length, handlerMs, conflicts: conflicts.length }
    },
    // The handler's own timeout must come first, or a slow handler would look like an outage.
    { scope: registered, timeoutMs: Math.max(DEFAULT_TIMEOUT_MS, 2 * consumer.timeoutMs) },
  )
}
