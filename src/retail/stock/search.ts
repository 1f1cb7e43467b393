import type { Sql } from 'evenkeel'
import { z } from 'zod'
import { searchTerms } from '../products/search.js'
import { IS_LISTED, type LevelRow, stockLevel, toLevel } from './levels.js'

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

/** Reads the products by their lasting name, since they are another consumer's. */
export async function searchLevels(sql: Sql, search: LevelSearch): Promise<FoundLevel[]> {
  const { text, sku, branch, only, after = ['', ''], limit } = search
  const values = [sku, branch, ...after, limit]
  const filters = [
    '($1::text is null or sku = $1) and ($2::text is null or branch = $2) and sku >= $3 and (sku, branch) > ($3, $4)',
    IS_LISTED,
    {
      negative: 'negative',
      low: 'on_hand <= (select level from reorder_levels r where r.sku = l.sku)',
      all: 'true',
    }[only ?? 'all'],
  ].join(' and ')
  const first = (condition: string) =>
    `(select * from levels l where ${filters} and ${condition} order by sku, branch limit $5)`
  /** Walks the SKUs in order, and stops when the page is full. */
  const firstOf = (skus: string, condition = 'true') => `(
    select found.* from (${skus} order by sku) skus (wanted, level), lateral ${first(`sku = wanted and ${condition}`)} found
    order by wanted limit $5
  )`

  // Each way to match has an index of its own, which one condition with `or` would not use.
  const ways: string[] = []
  if (text !== undefined) {
    values.push(text, JSON.stringify(searchTerms(text)))
    ways.push(
      first('sku ^@ $6'),
      first('branch = $6'),
      firstOf(`select sku, null from evenkeel_products.products where sku >= $3 and $7::jsonb <> '[]'
                 and search like all(array(select '%' || term || '%' from jsonb_array_elements_text($7) term))`),
    )
  } else if (only === 'low' && branch === undefined) {
    ways.push(
      firstOf(
        'select sku, level from reorder_levels where sku >= $3 and level is not null',
        'on_hand <= skus.level',
      ),
    )
  } else ways.push(first('true'))

  const rows = await sql.query<LevelRow & Omit<FoundLevel, keyof typeof stockLevel.shape>>(
    `select sku, branch, on_hand::text as "onHand", reserved::text, in_transit::text as "inTransit",
            name, unit, reorder_level::text as "reorderLevel", coalesce(on_hand <= reorder_level, false) as low
     from (select * from (${ways.join(' union ')}) every order by sku, branch limit $5) page
     left join lateral (select name, unit, reorder_level from evenkeel_products.products p where p.sku = page.sku offset 0) p on true
     order by sku, branch`,
    values,
  )
  return rows.map((row) => ({ ...row, ...toLevel(row) }))
}
