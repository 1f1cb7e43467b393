import { pauseMs, type RetryPolicy } from '../retry-policy.js'
import type { Advice } from './effect.js'

/** A receiver's mistake must not put an effect off for years. */
const LONGEST_ASKED_PAUSE_MS = 86_400_000

/** How long after a failed attempt the next may start. Undefined leaves the effect to an operator. */
export function pauseAfter(attempt: number, error: unknown, retry: RetryPolicy): number | undefined {
  // Not by `instanceof`, since an app may come with its own copy of this package.
  const { final, retryAfterMs } = Object(error) as Advice
  if (final === true || attempt >= retry.attempts) return undefined
  return Math.max(pauseMs(attempt, retry), Math.min(Number(retryAfterMs) || 0, LONGEST_ASKED_PAUSE_MS))
}

/** What a `Retry-After` header asks for, in seconds or as a date. */
export function retryAfterMs(header: string | null, nowMs: number): number | undefined {
  if (header === null) return undefined
  return (/^\d+$/.test(header) ? Number(header) * 1000 : Date.parse(header) - nowMs) || undefined
}
