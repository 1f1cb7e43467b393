import { createPositions, readPositions } from '../consumer/positions.js'
import type { Registered } from '../consumer/registration.js'
import type { Store } from '../database/store.js'
import { type Bookmark, type Partition, partitionName } from '../log/log.js'

/** Another process can set a position back. A lane that waited beyond it would read nothing, and so never find out. */
const TRUSTED_MS = 5000

/** A lane's copy of the consumer's positions. If it is out of date, the compare-and-set fails, and it is read again. */
export class Bookmarks {
  readonly #store: Store
  readonly #consumer: Registered
  #known = new Map<string, Bookmark>()
  #trustedUntilMs = 0

  constructor(store: Store, consumer: Registered) {
    this.#store = store
    this.#consumer = consumer
  }

  /** A partition that is new since the consumer began is read from its very start. */
  async of(partitions: readonly Partition[]): Promise<Bookmark[]> {
    const fresh = partitions.filter((partition) => !this.#known.has(partitionName(partition)))
    if (fresh.length > 0 || performance.now() > this.#trustedUntilMs) {
      const starts = fresh.map((partition) => ({ ...partition, offset: 0 }))
      const stored = await this.#store.transaction(async (sql) => {
        if (starts.length > 0) await createPositions(sql, this.#consumer.id, starts)
        return readPositions(sql, [this.#consumer])
      })
      this.#known = new Map(stored.map((bookmark) => [partitionName(bookmark), bookmark]))
      this.#trustedUntilMs = performance.now() + TRUSTED_MS
    }
    const bookmarks = partitions.flatMap((partition) => this.#known.get(partitionName(partition)) ?? [])
    // Others move the rest.
    this.#known = new Map(bookmarks.map((bookmark) => [partitionName(bookmark), bookmark]))
    return bookmarks
  }

  note(bookmark: Bookmark): void {
    this.#known.set(partitionName(bookmark), bookmark)
  }

  forget(): void {
    this.#trustedUntilMs = 0
  }
}
