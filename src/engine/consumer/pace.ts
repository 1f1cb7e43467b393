const LARGEST_BATCH = 4000
const HANDLER_BUDGET_MS = 100

/**
 * The most that the next batch may hold, for the handler to take about 100 ms. It at most doubles,
 * since one quick batch says little. `least` keeps a fixed cost per batch from shrinking it to nothing.
 */
export function nextBatchLimit(
  limit: number,
  last: { handled: number; handlerMs: number },
  least: number,
): number {
  const fits =
    last.handlerMs > 0 ? (last.handled * HANDLER_BUDGET_MS) / last.handlerMs : Number.POSITIVE_INFINITY
  const wanted = last.handlerMs > HANDLER_BUDGET_MS ? fits : Math.max(limit, Math.min(fits, 2 * limit))
  return Math.floor(Math.max(least, Math.min(wanted, LARGEST_BATCH)))
}

/** The pause after the nth failure in a row. */
export function backoffMs(failures: number, longestMs: number): number {
  return Math.min(100 * 2 ** (failures - 1), longestMs)
}
