import type { Sql } from 'evenkeel'
import { z } from 'zod'
import { searchPatterns } from '../products/search.js'
import { IS_LISTED, type LevelRow, type StockLevel, stockLevel, toLevel } from './levels.js'

export const foundLevel = stockLevel.extend({
  name: z.string().nullable(),
  unit: z.string().nullable(),
  reorderLevel: z.string().nullable(),
  low: z.boolean().describe('On hand is at or below the reorder level.'),
})

export type FoundLevel = z.infer<typeof foundLevel>

export interface LevelSearch {
  /** In a code's normal form: the start of a SKU, words of a product's name or SKU, or a whole branch code. */
  text?: string
  sku?: string
  branch?: string
  only?: 'negative' | 'low'
  after?: [sku: string, branch: string]
  limit: number
}

/** Where low levels are common, the first so many fill a page. */
const TRIED_FIRST = 5000

// $1 and $2 are the SKU and the branch, $3 and $4 the place, $5 the limit, and $6 and $7 the text and its terms.
const CHOSEN = `($1::text is null or sku = $1) and ($2::text is null or branch = $2)
  and sku >= $3 and (sku, branch) > ($3, $4) and ${IS_LISTED}`
const FIRST = 'order by sku, branch limit $5'
/** By their lasting name, since they are another consumer's. */
const PRODUCTS = 'evenkeel_products.products'
const NAMED = `select sku from ${PRODUCTS} where sku >= $3 and $7::text[] <> '{}' and search like all($7)`

export async function searchLevels(sql: Sql, search: LevelSearch): Promise<FoundLevel[]> {
  const { text, sku, branch, only, after = ['', ''], limit } = search
  const values = [sku, branch, ...after, limit, ...(text === undefined ? [] : [text, searchPatterns(text)])]
  async function page(levels: string): Promise<FoundLevel[]> {
    const rows = await sql.query<LevelRow & Omit<FoundLevel, keyof StockLevel>>(
      `select sku, branch, on_hand::text as "onHand", reserved::text, in_transit::text as "inTransit",
              name, unit, reorder_level::text as "reorderLevel", coalesce(on_hand <= reorder_level, false) as low
       from (select * from (${levels}) found ${FIRST}) page
       left join lateral (select name, unit, reorder_level from ${PRODUCTS} p where p.sku = page.sku offset 0) p on true
       order by sku, branch`,
      values,
    )
    return rows.map((row) => ({ ...row, ...toLevel(row) }))
  }

  const chosen = `select * from levels where ${CHOSEN} ${only === 'negative' ? 'and negative' : ''}`
  if (only !== 'low') return page(text === undefined ? chosen : matching(chosen))

  // No index knows which levels are low. Where few are, one pass over the table beats walking it in order.
  const matches = text === undefined ? 'true' : `(sku ^@ $6 or branch = $6 or sku in (${NAMED}))`
  const lowAmong = (levels: string) =>
    `select l.* from (${levels}) l join reorder_levels using (sku) where on_hand <= level and ${matches} offset 0`
  const first = await page(lowAmong(`${chosen} order by sku, branch limit ${TRIED_FIRST}`))
  return first.length === limit ? first : page(lowAmong(chosen))
}

/** Each way to match has an index of its own, which one condition with `or` would not use. */
function matching(levels: string): string {
  return `(${levels} and sku ^@ $6 ${FIRST})
    union (${levels} and branch = $6 ${FIRST})
    union (select l.* from (${NAMED} order by sku) named (wanted), lateral (${levels} and sku = wanted ${FIRST}) l order by wanted limit $5)`
}
