import type { Sql } from '../database/database.js'

/**
 * Makes this transaction the one writer of these keys. Owning a partition is not enough, since a
 * key can also arrive on another stream. Rows serve as locks because advisory ones run out.
 */
export async function lockKeys(sql: Sql, consumerId: number, keys: ReadonlySet<string>): Promise<void> {
  // `do update ... where false` locks a row that exists without writing a new version of it.
  await sql`
    insert into evenkeel.keys (consumer_id, key)
    select ${consumerId}, key from unnest(${[...keys]}::text[]) as key order by key collate "C"
    on conflict (consumer_id, key) do update set key = excluded.key where false`
}
