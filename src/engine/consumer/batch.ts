import type { Sql } from '../database/database.js'
import { isFatal, isPassing, type Store } from '../database/store.js'
import { DEFAULT_TIMEOUT_MS } from '../database/transaction.js'
import { applyEvents } from './application.js'
import { conclude, eventsToApply } from './conclusion.js'
import type { Consumer } from './consumer.js'
import { findingOf } from './findings.js'
import type { Handled } from './handler.js'
import type { Pending } from './pending.js'
import type { Registered } from './registration.js'
import { type Written, writeSettlement } from './settlement.js'
import { Trial } from './trial.js'
import type { LoadWork } from './work.js'

/** Which events stay in, or join, their queues instead of going to the handler. */
export interface Fairness {
  isHot?: (key: string) => boolean
  /** Those beyond this many. */
  atMost?: number
}

export interface BatchReport extends Written {
  turns: number
  handled: ReadonlyMap<Pending, Handled>
  handlerMs: number
  /** The events that were meant for the handler, and that it did not get to. */
  unreached: number
  trial: Trial
}

/**
 * Settles one batch in one transaction: position, inbox, the handler's writes, the queues and the
 * journal commit together or not at all. The engine's statements do not grow in number with the batch.
 */
export async function settleBatch(
  store: Store,
  registered: Registered,
  load: LoadWork,
  { isHot, atMost }: Fairness,
): Promise<BatchReport> {
  const trial = new Trial(atMost)

  async function settle(sql: Sql): Promise<BatchReport> {
    const work = await load(sql)
    const planned = eventsToApply(work.turns)
    const offered = planned.filter(({ ignored, key }) => !ignored && !isHot?.(key))

    const started = performance.now()
    const handled = await applyEvents(sql, registered, offered, trial)
    const handlerMs = performance.now() - started

    const conclusion = conclude(work.turns, handled, trial.failures)
    const applied = planned.filter((event) => conclusion.verdicts.get(event) === 'apply')
    // Only a consumer without a handler gets through an invalid event.
    for (const event of applied)
      if (trial.failures.has(event.identity)) conclusion.findings.push(findingOf('invalid', event))

    const written = await writeSettlement(sql, registered, work, conclusion, applied, handled)
    const unreached = Math.max(0, trial.untilFailures(offered).length - handled.size)
    return { turns: work.turns.length, handled, handlerMs, unreached, trial, ...written }
  }

  const timeoutMs = transactionTimeoutMs(registered.consumer)
  for (;;) {
    try {
      return await store.transaction(settle, { scope: registered, timeoutMs })
    } catch (error) {
      if (isFatal(error) || isPassing(error) || !trial.blame(error)) throw error
    }
  }
}

/** The handler's own timeout must come first, or a slow handler would look like an outage. */
export function transactionTimeoutMs({ timeoutMs }: Consumer): number {
  return Math.max(DEFAULT_TIMEOUT_MS, 2 * timeoutMs)
}
