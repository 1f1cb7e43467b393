import type { Sql } from './database.js'

/**
 * For the rest of the transaction, `order by` chooses the index that has that order. Statistics from when a
 * table was nearly empty make all of its indexes look alike, and a poll could then read every row of a consumer.
 */
export async function chooseIndexByOrder(sql: Sql): Promise<void> {
  await sql`set local enable_sort = off`
}
