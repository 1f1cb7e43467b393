// The stock consumer keeps its own copy of each SKU's reorder level. Reading the products' table
// instead would make a replay judge old sales by today's levels.

import type { Sql } from 'evenkeel'
import { formatQuantity, fromDecimal, type Quantity } from '../quantity.js'
import type { ProductEvent } from './crossings.js'
import type { Fall } from './ledger.js'

export async function loadReorderLevels(sql: Sql, falls: readonly Fall[]): Promise<Map<string, Quantity>> {
  if (falls.length === 0) return new Map()
  const rows = await sql<{ sku: string; level: string }>`
    select sku, level::text from reorder_levels
    where sku = any(${[...new Set(falls.map(({ event }) => event.key))]}::text[]) and level is not null`
  return new Map(rows.map(({ sku, level }) => [sku, fromDecimal(level)]))
}

export async function saveReorderLevels(sql: Sql, updates: readonly ProductEvent[]): Promise<void> {
  const newest = new Map(updates.map(({ key, data }) => [key, data.reorderLevel]))
  if (newest.size === 0) return
  await sql`
    insert into reorder_levels (sku, level)
    select * from unnest(
      ${[...newest.keys()]}::text[],
      ${[...newest.values()].map((level) => (level == null ? null : formatQuantity(level)))}::numeric[]
    )
    on conflict (sku) do update set level = excluded.level`
}
