import type { Registered } from '../consumer/registration.js'
import type { EventIdentity } from '../event/envelope.js'
import type { Entry } from './entries.js'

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

/**
 * The answers of the consumers that read the stream, once every one of them has one. With
 * `fingerprint` they are about that content, which may not be the content that claimed the identity.
 */
export function answersOf(
  consumers: readonly Registered[],
  stream: string,
  entries: readonly Entry[],
  fingerprint?: string,
): Answer[] | undefined {
  const answers = consumers
    .filter(({ streams }) => streams.includes(stream))
    .map(({ id, consumer }): Answer | undefined => {
      const entry = entries.find(({ consumerId }) => consumerId === id)
      const differs = fingerprint && entry?.fingerprint && entry.fingerprint !== fingerprint
      return differs && consumer.mode !== 'observe'
        ? { status: 'conflict', reason: 'identity-reused' }
        : entry
    })
  return answers.length > 0 && answers.every((answer) => answer !== undefined) ? answers : undefined
}

/** One outcome from the answers of all the consumers of an event: the worst. */
export function outcomeOf(answers: readonly Answer[]): Omit<EventResult, keyof EventIdentity> {
  const rank = ({ status }: Answer) => EVENT_STATUSES.indexOf(status)
  const { status, reason } = answers.reduce((worst, answer) => (rank(answer) < rank(worst) ? answer : worst))
  return reason === null ? { status } : { status, reason }
}
