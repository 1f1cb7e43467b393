import type { Call } from '../call.js'
import type { Sql } from '../database/database.js'
import type { Store } from '../database/store.js'
import type { Stream } from '../event/stream.js'

/**
 * Whose each key of a stream is. Under `version` ordering even a refused event uses up a version, so
 * a stranger's must be turned away at intake, where a consumer's tables may not know the key yet.
 */
export class Owners {
  readonly #store: Store
  readonly #call: Call

  constructor(store: Store, call: Call) {
    this.#store = store
    this.#call = call
  }

  /** The owners of those of the keys that have one. */
  find(stream: Stream, keys: readonly string[]): Promise<Map<string, string>> {
    return this.#call(() => this.#store.transaction((sql) => readOwners(sql, stream, keys)))
  }

  /** Gives each key that has no owner the one named, for good, and returns the owners of them all. */
  claim(stream: Stream, claims: ReadonlyMap<string, string>): Promise<Map<string, string>> {
    const keys = [...claims.keys()]
    return this.#call(() =>
      this.#store.transaction(async (sql) => {
        // In order, or two claims could deadlock.
        await sql`
          insert into evenkeel.owners (stream, key, owner)
          select ${stream.name}, * from unnest(${keys}::text[], ${[...claims.values()]}::text[]) as claim (key, owner)
          order by key on conflict do nothing`
        return readOwners(sql, stream, keys)
      }),
    )
  }
}

async function readOwners(sql: Sql, { name }: Stream, keys: readonly string[]): Promise<Map<string, string>> {
  const rows = await sql<{ key: string; owner: string }>`
    select key, owner from evenkeel.owners where stream = ${name} and key = any(${keys}::text[])`
  return new Map(rows.map(({ key, owner }) => [key, owner]))
}
