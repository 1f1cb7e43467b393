import { checkOptions, type Invalid } from './options.js'

/** How often a failing event or effect is tried before it is left for an operator. The defaults here are an event's. */
export interface RetryPolicy {
  /** The first call included. Default 10. */
  attempts: number
  /** The pause after the first failure. Each further one is twice as long. Default 500. */
  firstPauseMs: number
  /** Default 60,000. */
  longestPauseMs: number
}

const DEFAULTS: RetryPolicy = { attempts: 10, firstPauseMs: 500, longestPauseMs: 60_000 }

export function completeRetryPolicy(
  given: Partial<RetryPolicy>,
  invalid: Invalid,
  defaults = DEFAULTS,
): RetryPolicy {
  checkOptions(given, Object.keys(DEFAULTS), invalid, 'retry')
  const policy = { ...defaults }
  for (const [name, value] of Object.entries(given)) {
    if (value === undefined) continue
    if (!Number.isInteger(value) || value < 1 || value > 1e9)
      throw invalid(`needs a whole number from 1 to 10^9 as retry.${name}`)
    policy[name as keyof RetryPolicy] = value
  }
  return policy
}

/** The pause after the nth failure in a row. */
export function pauseMs(
  failures: number,
  { firstPauseMs, longestPauseMs }: Omit<RetryPolicy, 'attempts'>,
): number {
  return Math.min(firstPauseMs * 2 ** (failures - 1), longestPauseMs)
}
