import type { Cursor, Orderable, Step } from './steps.js'

/** `latest` ordering: an event older than the newest applied is stale. On a tie the later arrival wins. */
export function stepsByTime<T extends Orderable>(
  cursor: Cursor,
  arrivals: readonly T[],
  enforce: boolean,
): Step<T>[] {
  return arrivals.map((event) => {
    const { micros } = event
    if (micros === undefined) return { event, verdict: 'apply', cursor }
    if (micros < (cursor.newestMicros ?? micros)) {
      return enforce
        ? { event, verdict: 'superseded', cursor }
        : { event, verdict: 'apply', cursor, finding: 'stale' }
    }
    cursor = { newestMicros: micros }
    return { event, verdict: 'apply', cursor }
  })
}
