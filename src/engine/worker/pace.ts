export const FIRST_BATCH = 64
const LARGEST_BATCH = 8000
const HANDLE_BUDGET_MS = 100
/** A bulk write gets cheaper for each event as it grows, up to the largest batch. */
const BULK_BUDGET_MS = 250

/** `handleBatch` may have a fixed cost, which smaller batches would only pay more often. */
const WORTHWHILE_BULK = 500
const WORTHWHILE_WITHIN_MS = 3000

/**
 * The most that the next batch may hold, for the handler to keep to its budget. It grows by steps, since
 * one quick batch says little; in bulk by long ones, since a small batch overstates each event's cost.
 * `settled` includes the events that were parked without a call, so a hot key's backlog is read at full speed.
 */
export function nextBatchLimit(
  limit: number,
  last: { settled: number; handlerMs: number },
  bulk: boolean,
): number {
  const within = (budgetMs: number): number => {
    const fits = last.handlerMs > 0 ? (last.settled * budgetMs) / last.handlerMs : LARGEST_BATCH
    return last.handlerMs > budgetMs ? fits : Math.max(limit, Math.min(fits, (bulk ? 8 : 2) * limit))
  }
  const least = bulk ? Math.min(WORTHWHILE_BULK, within(WORTHWHILE_WITHIN_MS)) : 1
  const most = Math.min(within(bulk ? BULK_BUDGET_MS : HANDLE_BUDGET_MS), LARGEST_BATCH)
  return Math.floor(Math.max(1, least, most))
}
