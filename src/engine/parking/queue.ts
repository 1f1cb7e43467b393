import { pauseMs, type RetryPolicy } from '../retry-policy.js'

export const PARKING_REASONS = ['gap', 'reset', 'failed', 'throttled'] as const

/**
 * Why a key is parked. `gap`: a version is missing. `reset`: a version came again with other content.
 * `failed`: an event could not be applied. `throttled`: nothing is wrong, and it waits for its next turn.
 */
export type ParkingReason = (typeof PARKING_REASONS)[number]

/** The reasons for which a key gets a turn without a new event. */
export type DueReason = 'failed' | 'throttled'

/** A consumer keeps a key's order, and so its queue, for each stream apart. */
export interface QueueName {
  stream: string
  key: string
}

export function nameOf({ stream, key }: QueueName): string {
  return `${stream}/${key}`
}

/** A row of `evenkeel.queues`, whose definition says what each member means. */
export interface Queue extends QueueName {
  reason: ParkingReason
  waiting: number
  sinceMicros: number
  dueMicros: number | null
  alertMicros: number | null
  askedMicros: number | null
  head: string | null
  attempts: number
  error: string | null
}

/** How a key's turn ended. */
export type Ending =
  /** It got nowhere, or there was none: the key was busy. */
  | { kind: 'untouched' }
  /** It got somewhere, or an operator has cleared the way, and more may be ready. */
  | { kind: 'unfinished' }
  | { kind: 'gap'; head: string; moved: boolean; earlySince: number | undefined }
  | { kind: 'reset'; head: string }
  | { kind: 'failed'; head: string; error: string }

export interface QueueChange extends QueueName {
  /** How many events were waiting when the turn began. */
  seen: number
  /** How many more are waiting for it, or fewer. */
  added: number
  ending: Ending
}

export interface Timing {
  nowMicros: number
  retry: RetryPolicy
  alertAfterMs: number
}

/**
 * A key's queue after a turn, or undefined if nothing waits. `current` is the queue as it is stored
 * now, to which others may have added since the turn began.
 */
export function nextQueue(
  current: Queue | undefined,
  change: QueueChange,
  timing: Timing,
): Queue | undefined {
  const { stream, key, ending } = change
  const { nowMicros: now, retry, alertAfterMs } = timing
  const waiting = (current?.waiting ?? 0) + change.added
  if (waiting === 0) return undefined

  const blank = { stream, key, waiting, sinceMicros: now, attempts: 0, head: null, error: null }
  const idle = { ...blank, dueMicros: null, alertMicros: null, askedMicros: null }
  const sinceAs = (reason: ParkingReason) => (current?.reason === reason ? current.sinceMicros : now)
  // Due now puts it behind all that are due already, so that turns go round.
  const throttled: Queue = { ...idle, reason: 'throttled', sinceMicros: sinceAs('throttled'), dueMicros: now }

  switch (ending.kind) {
    case 'untouched':
      return current && current.reason !== 'gap' ? { ...current, waiting } : throttled
    case 'unfinished':
      return throttled
    case 'reset':
      return { ...idle, reason: 'reset', head: ending.head, alertMicros: now }
    case 'gap': {
      const { head, moved, earlySince: since = now } = ending
      // What was added meanwhile may be the missing version.
      if ((current?.waiting ?? 0) !== change.seen) return throttled
      if (current?.reason === 'gap' && !moved) return { ...current, waiting, head }
      return {
        ...idle,
        reason: 'gap',
        head,
        sinceMicros: since,
        askedMicros: since,
        alertMicros: since + alertAfterMs * 1000,
      }
    }
    case 'failed': {
      const { head, error } = ending
      const again = current?.reason === 'failed' && current.head === head
      const attempts = again ? current.attempts + 1 : 1
      const next =
        attempts < retry.attempts
          ? { dueMicros: now + pauseMs(attempts, retry) * 1000 }
          : { alertMicros: now }
      return {
        ...idle,
        ...next,
        reason: 'failed',
        head,
        error,
        attempts,
        sinceMicros: again ? current.sinceMicros : now,
      }
    }
  }
}
