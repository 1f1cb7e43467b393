import { settleBatch } from '../consumer/batch.js'
import type { Registered } from '../consumer/registration.js'
import { fromQueues } from '../consumer/work.js'
import type { DueReason } from '../parking/queue.js'
import { msUntilDue } from '../parking/queues.js'
import { POLL_MS, type Round, type Surroundings } from './loop.js'
import { FIRST_BATCH, nextBatchLimit } from './pace.js'
import { reportBatch } from './report.js'

/** The rest when all the due keys are in other hands. */
const CONTENDED_MS = 50

/** Gives parked keys their turns, a batch in each round. Any process may, since each turn locks its key. */
export function queueLane(around: Surroundings, registered: Registered, reason: DueReason): Round {
  const { store } = around
  let limit = FIRST_BATCH

  return async () => {
    const dueInMs = await store.transaction((sql) => msUntilDue(sql, registered, reason))
    if (dueInMs === undefined || dueInMs > 0)
      return Math.min(dueInMs ?? Number.POSITIVE_INFINITY, 2 * POLL_MS)

    const work = fromQueues(registered, reason, limit)
    // One event can free others, so the turns may hold more than the limit.
    const report = await settleBatch(store, registered, work, { atMost: limit }).catch((error: unknown) => {
      limit = Math.ceil(limit / 2)
      throw error
    })
    if (report.turns === 0) return CONTENDED_MS
    const { handled, handlerMs, trial } = report
    const pace = {
      settled: Math.max(handled.size + trial.failures.size, report.turns - report.unreached),
      handlerMs,
    }
    // A key that got nowhere stays at the front, so halving closes in on a failure that named no event.
    limit = trial.undecided
      ? Math.ceil(trial.undecided.events / 2)
      : nextBatchLimit(limit, pace, registered.consumer.handleBatch !== undefined)
    reportBatch(around, registered, report)
    return 0
  }
}
