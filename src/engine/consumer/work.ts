import type { Sql } from '../database/database.js'
import type { Slice } from '../log/log.js'
import { findSeen } from '../ordering/repeats.js'
import type { DueReason } from '../parking/queue.js'
import { findingOf, missingMetadata, type Noticed } from './findings.js'
import { claim } from './inbox.js'
import { anonymous, readIncoming } from './incoming.js'
import type { PassedOver } from './journal.js'
import { toPending } from './pending.js'
import { advance, nextBatch } from './positions.js'
import type { Registered } from './registration.js'
import { setAside } from './set-aside.js'
import { type Turn, turnsOfArrivals, turnsOfQueues } from './turns.js'

/** What a batch starts from: a planned turn for each of its keys. */
export interface Work {
  batch: string
  turns: Turn[]
  passedOver: Omit<PassedOver, 'stale'>
  findings: Noticed[]
}

/** A batch's work from the queues that are due for this reason. Their events were admitted before. */
export function fromQueues(
  registered: Registered,
  reason: DueReason,
  limit: number,
): (sql: Sql) => Promise<Work> {
  return async (sql) => ({
    turns: await turnsOfQueues(sql, registered, reason, limit),
    batch: await nextBatch(sql),
    passedOver: { repeats: 0, conflicts: 0, deadLetters: 0 },
    findings: [],
  })
}

/**
 * A batch's work from the log, which admits its events: moves the position, claims the identities, and gives each key's new
 * events a turn. The records are parsed here, before any transaction begins.
 */
export function fromLog(registered: Registered, slices: readonly Slice[]): (sql: Sql) => Promise<Work> {
  const { id, consumer } = registered
  const { events, deadLetters } = readIncoming(consumer, slices)
  const named = events.filter(({ envelope }) => envelope.id !== '')
  const observing = consumer.mode === 'observe'

  return async (sql) => {
    const batch = await advance(sql, id, slices)
    const { repeats, conflicts } = findSeen(named, await claim(sql, id, batch, named))
    const seenBefore = new Set([...repeats, ...conflicts])
    const admitted = (observing ? events : events.filter((event) => !seenBefore.has(event))).map(
      (event, rank) => {
        const repeated = observing && seenBefore.has(event)
        const own = repeated || event.envelope.id === '' ? anonymous(event) : event
        return toPending(consumer, own, { from: 'log', rank, repeated })
      },
    )

    const dropped = observing ? { repeats: [], conflicts: [] } : { repeats, conflicts }
    await setAside(sql, id, 'conflict', dropped.conflicts)
    await setAside(sql, id, 'dead-letter', deadLetters)
    return {
      batch,
      turns: await turnsOfArrivals(sql, registered, admitted),
      passedOver: {
        repeats: dropped.repeats.length,
        conflicts: dropped.conflicts.length,
        deadLetters: deadLetters.length,
      },
      findings:
        consumer.mode === 'enforce'
          ? []
          : [
              ...admitted.filter(({ repeated }) => !repeated).flatMap(missingMetadata),
              ...(observing ? repeats : []).map((event) => findingOf('repeat', event)),
              ...(observing ? conflicts : []).map((event) => findingOf('conflict', event)),
            ],
    }
  }
}
