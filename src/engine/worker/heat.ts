/** Parking an event costs about a fifth of this, so throttling a cheaper one would gain little. */
const COSTLY_MS = 0.25
/** A key's share is 3%: 150 ms of the handler's time within 5 s of it. */
const SHARE_MS = 150
const WINDOW_MS = 5000

/** Finds the keys that take more than their share of the handler's time while a lane is behind. */
export class Heat {
  readonly #spentMs = new Map<string, number>()
  #totalMs = 0

  readonly isHot = (key: string): boolean => (this.#spentMs.get(key) ?? 0) > SHARE_MS

  /** Notes a batch that left more behind it in the log. */
  add(handled: Iterable<[{ key: string }, { ms: number }]>): void {
    if (this.#totalMs > WINDOW_MS) this.clear()
    for (const [{ key }, { ms }] of handled) {
      this.#totalMs += ms
      if (ms > COSTLY_MS) this.#spentMs.set(key, (this.#spentMs.get(key) ?? 0) + ms)
    }
  }

  /** With nobody waiting, no key is in anybody's way. */
  clear(): void {
    this.#spentMs.clear()
    this.#totalMs = 0
  }
}
