import { Bell } from '../bell.js'
import { readPositions } from '../consumer/positions.js'
import type { Registered } from '../consumer/registration.js'
import type { Store } from '../database/store.js'
import { type Position, partitionName } from '../log/log.js'

const POLL_MS = 250
const LONGEST_TIMER_MS = 2 ** 31 - 1

export interface WaitOptions {
  /** How long to wait for the consumers. */
  waitMs?: number
  /** Ends the wait early. */
  signal?: AbortSignal
}

interface Waiter {
  /** The positions not yet passed. Shrinks as the consumers move on. */
  ahead: Set<Position>
  finish(): void
}

/**
 * Waits for the consumers to pass places in the log, whichever process they run in. One reader
 * serves all who wait.
 */
export class Progress {
  readonly #store: Store
  readonly #consumers: readonly Registered[]
  readonly #waiters = new Set<Waiter>()
  readonly #bell = new Bell()
  readonly #watching: Promise<void>
  #closed = false

  constructor(store: Store, consumers: readonly Registered[]) {
    this.#store = store
    this.#consumers = consumers
    store.hints.listen('advanced', this.#bell.ring)
    this.#watching = this.#bell.repeat(
      POLL_MS,
      () => !this.#closed,
      () => this.#release(),
    )
  }

  /** Resolves with whether every consumer passed every position in time. */
  waitFor(positions: Iterable<Position>, { waitMs = 0, signal }: WaitOptions): Promise<boolean> {
    const ahead = new Set(positions)
    if (ahead.size === 0 || waitMs <= 0 || signal?.aborted || this.#closed)
      return Promise.resolve(ahead.size === 0)
    return new Promise((resolve) => {
      const waiter = {
        ahead,
        finish: () => {
          clearTimeout(timer)
          signal?.removeEventListener('abort', waiter.finish)
          this.#waiters.delete(waiter)
          resolve(ahead.size === 0)
        },
      }
      const timer = setTimeout(waiter.finish, Math.min(waitMs, LONGEST_TIMER_MS))
      signal?.addEventListener('abort', waiter.finish)
      this.#waiters.add(waiter)
      this.#bell.ring()
    })
  }

  /** For each partition, the position of the consumer that is furthest behind. */
  async slowest(): Promise<Map<string, Position>> {
    const slowest = new Map<string, Position>()
    for (const position of await this.#store.transaction((sql) => readPositions(sql, this.#consumers))) {
      const name = partitionName(position)
      if (position.offset <= (slowest.get(name)?.offset ?? position.offset)) slowest.set(name, position)
    }
    return slowest
  }

  async close(): Promise<void> {
    this.#closed = true
    for (const waiter of this.#waiters) waiter.finish()
    this.#bell.ring()
    await this.#watching
  }

  async #release(): Promise<void> {
    if (this.#waiters.size === 0) return
    // The events are stored whatever happens here, so an outage only makes the wait longer.
    const slowest = await this.slowest().catch(() => undefined)
    for (const { ahead, finish } of this.#waiters) {
      for (const position of ahead) {
        if ((slowest?.get(partitionName(position))?.offset ?? -1) >= position.offset) ahead.delete(position)
      }
      if (ahead.size === 0) finish()
    }
  }
}
