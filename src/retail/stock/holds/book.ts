import type { Sql } from 'evenkeel'
import { formatQuantity, fromDecimal } from '../../quantity.js'
import type { Hold, HoldName } from './rules.js'

export async function loadHolds(sql: Sql, names: readonly HoldName[]): Promise<Hold[]> {
  if (names.length === 0) return []
  const rows = await sql<Omit<Hold, 'quantity'> & { quantity: string }>`
    select sku, branch, for_order as "forOrder", id, state, quantity::text, to_micros(placed_at) as "placedAt",
           to_micros(expires_at) as "expiresAt", to_micros(ended_at) as "endedAt"
    from unnest(
      ${names.map(({ sku }) => sku)}::text[],
      ${names.map(({ branch }) => branch)}::text[],
      ${names.map(({ forOrder }) => forOrder)}::boolean[],
      ${names.map(({ id }) => id)}::text[]
    ) as wanted (s, b, o, i),
    lateral (select * from holds where (sku, branch, for_order, id) = (s, b, o, i) offset 0) hold`
  return rows.map((row) => ({ ...row, quantity: fromDecimal(row.quantity) }))
}

export async function saveHolds(sql: Sql, holds: readonly Hold[]): Promise<void> {
  if (holds.length === 0) return
  await sql`
    insert into holds (sku, branch, for_order, id, state, quantity, placed_at, expires_at, ended_at)
    select sku, branch, for_order, id, state, quantity, from_micros(placed), from_micros(expires), from_micros(ended)
    from unnest(
      ${holds.map(({ sku }) => sku)}::text[],
      ${holds.map(({ branch }) => branch)}::text[],
      ${holds.map(({ forOrder }) => forOrder)}::boolean[],
      ${holds.map(({ id }) => id)}::text[],
      ${holds.map(({ state }) => state)}::text[],
      ${holds.map(({ quantity }) => formatQuantity(quantity))}::numeric[],
      ${holds.map(({ placedAt }) => placedAt)}::bigint[],
      ${holds.map(({ expiresAt }) => expiresAt)}::bigint[],
      ${holds.map(({ endedAt }) => endedAt)}::bigint[]
    ) as hold (sku, branch, for_order, id, state, quantity, placed, expires, ended)
    on conflict (sku, branch, for_order, id) do update set state = excluded.state, ended_at = excluded.ended_at`
}
