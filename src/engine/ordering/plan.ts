import { stepsByTime } from './by-time.js'
import { planByVersion } from './by-version.js'
import { stepsObservingVersions } from './observed-versions.js'
import type { KeyState, Orderable, Plan } from './steps.js'

export interface Rule {
  ordering: 'version' | 'latest' | 'arrival'
  anyStart: boolean
  enforce: boolean
}

/** Decides what becomes of one key's events, given in their order of arrival. */
export function plan<T extends Orderable>(rule: Rule, state: KeyState<T>, arrivals: readonly T[]): Plan<T> {
  const { ordering, anyStart, enforce } = rule
  if (ordering === 'version' && enforce) return planByVersion(state, arrivals, anyStart)

  // Events are early here only if versions were enforced before. They came first, so they go first.
  const { cursor, early, moreEarly } = state
  const events = moreEarly ? early : [...early, ...arrivals]
  const complete = !moreEarly
  if (ordering === 'version') return { steps: stepsObservingVersions(state, events, anyStart), complete }
  if (ordering === 'latest') return { steps: stepsByTime(cursor, events, enforce), complete }
  return { steps: events.map((event) => ({ event, verdict: 'apply', cursor })), complete }
}
