import { onlyRow, type Sql } from '../database/database.js'
import type { Store } from '../database/store.js'
import { shareCalls } from '../shared-calls.js'

/** How long a process trusts what it has read of the keys. A revocation waits this out. */
export const TRUSTED_FOR_MS = 500

/** A key that has not been revoked. */
export interface Grant {
  id: string
  scope: string | null
}

/** A process's copy of the keys, by the hash of their tokens, so that a request need not wait for the store. */
export class Grants {
  readonly #refresh: (asks: readonly [null]) => Promise<unknown>
  #byHash = new Map<string, Grant>()
  /** Rows are never deleted or restored, so their counts tell whether any has changed. */
  #counts = ''
  #readAtMs = Number.NEGATIVE_INFINITY

  constructor(store: Store) {
    this.#refresh = shareCalls(async (asks: null[]) => {
      const startedMs = performance.now()
      await store.transaction((sql) => this.#read(sql))
      this.#readAtMs = startedMs
      return asks
    }, Number.POSITIVE_INFINITY)
  }

  /** An unknown one is looked for in the store, so a new key works at once. */
  async find(hash: string): Promise<Grant | undefined> {
    const ageMs = performance.now() - this.#readAtMs
    if (ageMs > TRUSTED_FOR_MS || !this.#byHash.has(hash)) await this.#refresh([null])
    // Ahead of time. If it fails, a later request will wait for another and be told.
    else if (ageMs > TRUSTED_FOR_MS / 2) this.#refresh([null]).catch(() => {})
    return this.#byHash.get(hash)
  }

  async #read(sql: Sql): Promise<void> {
    const { counts } = onlyRow(
      await sql<{
        counts: string
      }>`select count(*) || ' ' || count(revoked_micros) as counts from evenkeel.access_keys`,
    )
    if (counts === this.#counts) return
    const rows = await sql<Grant & { hash: string }>`
      select token_hash as hash, id, scope from evenkeel.access_keys where revoked_micros is null`
    this.#byHash = new Map(rows.map(({ hash, ...grant }) => [hash, grant]))
    this.#counts = counts
  }
}
