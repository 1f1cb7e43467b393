/** The upper bounds of a delay's buckets, in seconds. The stored counts depend on them. */
export const DELAY_BOUNDS = [
  0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300, 900, 3600, 21_600, 86_400, 604_800,
] as const

/** How long events took over one leg of their way. */
export interface Delays {
  /** How many fell into each bucket. The last is for those beyond every bound. */
  counts: number[]
  seconds: number
}

/** The stored form, in which two add up item by item: the counts, and then the seconds. */
export function tallyDelays(delaysMicros: readonly number[]): number[] {
  const counts = new Array<number>(DELAY_BOUNDS.length + 1).fill(0)
  let sum = 0
  for (const micros of delaysMicros) {
    // The two ends of a leg are read from different clocks.
    const seconds = Math.max(0, micros) / 1e6
    let bucket = 0
    while (seconds > (DELAY_BOUNDS[bucket] ?? Number.POSITIVE_INFINITY)) bucket++
    counts[bucket] = (counts[bucket] as number) + 1
    sum += seconds
  }
  return [...counts, sum]
}

export function readDelays(stored: readonly number[] | null): Delays {
  const tally = stored ?? tallyDelays([])
  return { counts: tally.slice(0, -1), seconds: tally.at(-1) as number }
}

/** The delay that this share of the events stayed within, taking a bucket to be evenly filled. Null without events. */
export function quantile(counts: readonly number[], share: number): number | null {
  let rank = share * counts.reduce((sum, count) => sum + count, 0)
  for (const [bucket, count] of counts.entries()) {
    if (count > 0 && rank <= count) {
      const from = DELAY_BOUNDS[bucket - 1] ?? 0
      return from + (((DELAY_BOUNDS[bucket] ?? from) - from) * rank) / count
    }
    rank -= count
  }
  return null
}
