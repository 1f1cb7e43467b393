import { Bell } from '../bell.js'
import { readPositions } from '../consumer/positions.js'
import type { Registered } from '../consumer/registration.js'
import type { Store } from '../database/store.js'
import { type OffsetOf, offsetsOf, type Position } from '../log/log.js'

const POLL_MS = 250
const LONGEST_TIMER_MS = 2 ** 31 - 1

export interface WaitOptions {
  /** How long to wait for the consumers. */
  waitMs?: number
  /** Ends the wait early. */
  signal?: AbortSignal
}

/** Whether a wait is over. `slowest` reads the positions, once for all who ask in a round. */
export type Condition = (slowest: () => Promise<OffsetOf>) => Promise<boolean>

interface Waiter {
  condition: Condition
  finish(met: boolean): void
}

/** Waits for the consumers to get somewhere, whichever process they run in. One loop serves all who wait. */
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

  /** Tests the condition whenever a consumer has moved on, and resolves with whether it was met in time. */
  until(condition: Condition, { waitMs = 0, signal }: WaitOptions): Promise<boolean> {
    if (waitMs <= 0 || signal?.aborted || this.#closed) return Promise.resolve(false)
    return new Promise((resolve) => {
      const giveUp = () => waiter.finish(false)
      const waiter = {
        condition,
        finish: (met: boolean) => {
          clearTimeout(timer)
          signal?.removeEventListener('abort', giveUp)
          this.#waiters.delete(waiter)
          resolve(met)
        },
      }
      const timer = setTimeout(giveUp, Math.min(waitMs, LONGEST_TIMER_MS))
      signal?.addEventListener('abort', giveUp)
      this.#waiters.add(waiter)
      this.#bell.ring()
    })
  }

  /** For each partition, the position of the consumer that is furthest behind. */
  async slowest(): Promise<OffsetOf> {
    const positions = await this.#store.transaction((sql) => readPositions(sql, this.#consumers))
    const readers = this.#consumers.map(({ id, streams }) => ({
      streams,
      offsetOf: offsetsOf(positions.filter(({ consumerId }) => consumerId === id)),
    }))
    return (partition) =>
      Math.min(
        ...readers.flatMap(({ streams, offsetOf }) =>
          streams.includes(partition.stream) ? offsetOf(partition) : [],
        ),
      )
  }

  async close(): Promise<void> {
    this.#closed = true
    for (const waiter of this.#waiters) waiter.finish(false)
    this.#bell.ring()
    await this.#watching
  }

  async #release(): Promise<void> {
    let reading: Promise<OffsetOf> | undefined
    const slowest = () => {
      reading ??= this.slowest()
      return reading
    }
    // The events are stored whatever happens here, so an outage only makes the wait longer.
    await Promise.allSettled(
      [...this.#waiters].map(async ({ condition, finish }) => (await condition(slowest)) && finish(true)),
    )
  }
}

/** The condition that every consumer has passed these places in the log. */
export function passing(positions: Iterable<Position>): Condition {
  let ahead = [...new Set(positions)]
  return async (slowest) => {
    if (ahead.length === 0) return true
    const passed = await slowest()
    ahead = ahead.filter((position) => passed(position) < position.offset)
    return ahead.length === 0
  }
}
