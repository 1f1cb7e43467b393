import type { InboxEntry } from '../consumer/inbox.js'
import type { EventIdentity } from '../event/envelope.js'

export type EventStatus = 'queued' | 'applied' | 'refused' | 'conflict'

/** What has become of an event so far. */
export interface EventResult extends EventIdentity {
  status: EventStatus
  reason?: string
}

type Outcome = Omit<EventResult, keyof EventIdentity>

/**
 * One outcome from the inbox entries of all consumers that have settled an identity: the worst.
 * With `fingerprint`, it is the outcome of that content, which may not be the content that was applied.
 */
export function outcomeOf(entries: readonly InboxEntry[], fingerprint?: string): Outcome {
  if (fingerprint && entries.some((entry) => entry.fingerprint !== fingerprint)) {
    return { status: 'conflict', reason: 'identity-reused' }
  }
  const reason = entries.find(({ refusal }) => refusal !== null)?.refusal
  return reason == null ? { status: 'applied' } : { status: 'refused', reason }
}
