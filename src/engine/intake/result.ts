import type { EventIdentity } from '../event/envelope.js'

/** From the most to the least in need of the sender's attention. */
export const EVENT_STATUSES = ['conflict', 'queued', 'parked', 'refused', 'stale', 'applied'] as const

export type EventStatus = (typeof EVENT_STATUSES)[number]

/** What has become of an event so far. */
export interface EventResult extends EventIdentity {
  status: EventStatus
  reason?: string
}

export interface Answer {
  status: EventStatus
  reason: string | null
}

/** One outcome from the answers of all the consumers of an event: the worst. */
export function outcomeOf(answers: readonly Answer[]): Omit<EventResult, keyof EventIdentity> {
  const rank = ({ status }: Answer) => EVENT_STATUSES.indexOf(status)
  const { status, reason } = answers.reduce((worst, answer) => (rank(answer) < rank(worst) ? answer : worst))
  return reason === null ? { status } : { status, reason }
}
