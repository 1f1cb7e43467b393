import { nameOf } from '../parking/queue.js'
import type { Applicable } from './pending.js'

/**
 * What a batch has learnt about its events' failures. It outlives the transaction, because some
 * failures end that: a timeout, or a constraint that is checked at commit.
 */
export class Trial {
  /** The error of each event that is known to fail, by identity. */
  readonly failures = new Map<string, unknown>()
  /** The most events that the handler may get. */
  allowance: number
  /** Whether a transaction of this batch has failed. */
  repeated = false
  /** A failure that could not be narrowed down to one event, and how many it may be due to. */
  undecided: { error: unknown; events: number } | undefined
  #suspects: readonly Applicable[] = []
  #before = 0

  constructor(allowance = Number.POSITIVE_INFINITY) {
    this.allowance = allowance
  }

  /** The events without those that fail, and without all that follow one in its key. */
  untilFailures<E extends Applicable>(events: readonly E[]): readonly E[] {
    if (this.failures.size === 0) return events
    const stopped = new Set<string>()
    return events.filter(({ identity, stream, key }) => {
      const name = nameOf({ stream: stream.name, key })
      if (this.failures.has(identity)) stopped.add(name)
      return !stopped.has(name)
    })
  }

  /** If the transaction fails from here on, one of these is the cause. `before` events went well ahead of them. */
  suspect(events: readonly Applicable[], before: number): void {
    this.#suspects = events
    this.#before = before
  }

  /**
   * Notes that the transaction failed, and returns false if no event can be the cause. The allowance
   * always falls, so trying again comes to an end.
   */
  blame(error: unknown): boolean {
    const [first, second] = this.#suspects
    if (!first) return false
    if (second) this.undecided = { error, events: this.#suspects.length }
    else this.failures.set(first.identity, error)
    this.allowance = this.#before
    this.repeated = true
    this.#suspects = []
    return true
  }
}
