import type { Sql } from '../database/database.js'
import type { Slice } from '../log/log.js'
import { findSeen } from '../ordering/repeats.js'
import type { DueReason } from '../parking/queue.js'
import { hasHandler } from './consumer.js'
import { findingsOnAdmission, type Noticed } from './findings.js'
import { claim } from './inbox.js'
import { anonymous, readIncoming } from './incoming.js'
import type { PassedOver } from './journal.js'
import { type Pending, toPending } from './pending.js'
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

/** A batch's first step, in its transaction. It runs again if that does. */
export type LoadWork = (sql: Sql) => Promise<Work>

/** A batch's work from the queues that are due for this reason. Their events were admitted before. */
export function fromQueues(registered: Registered, reason: DueReason, limit: number): LoadWork {
  return async (sql) => ({
    turns: await turnsOfQueues(sql, registered, reason, limit),
    batch: await nextBatch(sql),
    passedOver: { repeats: 0, conflicts: 0, deadLetters: 0, filtered: 0, anonymous: 0 },
    findings: [],
  })
}

/**
 * A batch's work from the log. It admits the events: moves the position, claims the identities, and
 * gives each key's new events a turn. The records are parsed before any transaction begins.
 */
export async function fromLog(registered: Registered, slices: readonly Slice[]): Promise<LoadWork> {
  const { id, consumer } = registered
  const { events, deadLetters, filtered } = await readIncoming(registered, slices)
  const named = events.filter(({ envelope }) => envelope.id !== '')
  const observing = consumer.mode === 'observe'

  return async (sql) => {
    const batch = await advance(sql, id, slices, !hasHandler(consumer))
    const seen = findSeen(named, await claim(sql, id, batch, named))
    const seenBefore = new Set([...seen.repeats, ...seen.conflicts])
    const { repeats, conflicts } = observing ? { repeats: [], conflicts: [] } : seen
    await setAside(sql, id, 'conflict', conflicts)
    await setAside(sql, id, 'dead-letter', deadLetters)

    const admitted: Pending[] = []
    let unnamed = 0
    for (const event of events) {
      const repeated = seenBefore.has(event)
      if (repeated && !observing) continue
      const own = repeated || event.envelope.id === '' ? anonymous(event) : event
      if (own !== event) unnamed++
      admitted.push(toPending(consumer, own, { from: 'log', rank: admitted.length, repeated }))
    }
    return {
      batch,
      turns: await turnsOfArrivals(sql, registered, admitted),
      passedOver: {
        repeats: repeats.length,
        conflicts: conflicts.length,
        deadLetters: deadLetters.length,
        filtered,
        anonymous: unnamed,
      },
      findings: findingsOnAdmission(consumer.mode, admitted, seen),
    }
  }
}
