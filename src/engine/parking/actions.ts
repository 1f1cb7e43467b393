import { describeEvent } from '../event/text.js'
import { compareVersions, describeRange, missingBefore, standing, type Version } from '../ordering/version.js'
import type { WaitingEvent } from './listing.js'
import type { ParkingReason } from './queue.js'

export const ACTIONS = ['retry', 'skip', 'discard', 'accept-reset'] as const

/** What an operator can do about a parked key. */
export type Action = (typeof ACTIONS)[number]

/** The reasons that each action is for. A throttled key needs none. */
export const REASONS_OF: Record<Action, readonly ParkingReason[]> = {
  retry: ['failed', 'gap'],
  skip: ['gap'],
  discard: ['failed', 'gap', 'reset'],
  'accept-reset': ['reset'],
}

export interface Situation {
  reason: ParkingReason
  head: WaitingEvent
  headVersion: Version | undefined
  /** The last version used up. */
  last: Version | undefined
  anyStart: boolean
  /** For a reset: the lowest version that the waiting events reuse. */
  restart: Version | undefined
}

export interface Consequence {
  /** The key's last used version from now on, if that changes. */
  last?: Version
  /** What was done, for the record. */
  detail: string
}

/** What an action does to a key's order. */
export function consequenceOf(action: Action, situation: Situation): Consequence {
  const { reason, head, headVersion, last, anyStart, restart } = situation
  switch (action) {
    case 'retry':
      if (reason === 'failed') return { detail: `Retried ${describeEvent(head)}.` }
      return { detail: `Looked again for ${describeRange(missingBefore(headVersion as Version, last))}.` }
    case 'skip': {
      const missing = missingBefore(headVersion as Version, last)
      return {
        last: { epoch: missing.epoch, number: missing.to },
        detail: `Skipped ${describeRange(missing)}.`,
      }
    }
    case 'discard': {
      // A failed event had its turn, so it uses up its version. An early or a reused version stays as it was.
      const hadTurn = reason === 'failed' && headVersion && standing(headVersion, last, anyStart) === 'next'
      return { last: hadTurn ? headVersion : undefined, detail: `Discarded ${describeEvent(head)}.` }
    }
    case 'accept-reset': {
      const { epoch, number } = restart as Version
      const before = { epoch, number: number - 1n }
      return {
        last: last && compareVersions(before, last) < 0 ? before : undefined,
        detail: `Accepted a new history from ${describeRange({ epoch, from: number, to: number })}.`,
      }
    }
  }
}
