import type { Sql } from 'evenkeel'
import { z } from 'zod'

export const stockLevel = z.object({
  sku: z.string(),
  branch: z.string(),
  onHand: z.string(),
  reserved: z.string(),
  available: z.string(),
  inTransit: z.string(),
})

export type StockLevel = z.infer<typeof stockLevel>

export interface LevelQuery {
  sku?: string
  branch?: string
  /** Microseconds since 1970. The level then is by all that is known now. */
  asOf?: number
  /** Only the levels that are below zero now. */
  negative?: boolean
  after?: [sku: string, branch: string]
  limit: number
}

export async function readLevels(sql: Sql, query: LevelQuery): Promise<StockLevel[]> {
  const { sku, branch, asOf, negative = false, after: [afterSku, afterBranch] = ['', ''], limit } = query
  // Statements are planned with their values, so a filter that is not used costs nothing.
  const rows = await sql<{ sku: string; branch: string; onHand: string }>`
    select sku, branch, trim_scale(case when ${asOf}::bigint is null then on_hand else (
      select coalesce(count.quantity, 0) + (
        select coalesce(sum(quantity), 0) from entries e
        where e.sku = l.sku and e.branch = l.branch and kind <> 'count' and dated_at <= from_micros(${asOf})
          and (dated_at, phase, number) > (coalesce(count.dated_at, '-infinity'), 1::smallint, coalesce(count.number, 0))
      )
      from (select) always left join (
        select quantity, dated_at, number from entries e
        where e.sku = l.sku and e.branch = l.branch and kind = 'count' and dated_at <= from_micros(${asOf})
        order by dated_at desc, number desc limit 1
      ) count on true
    ) end)::text as "onHand"
    from levels l
    where (${sku}::text is null or sku = ${sku}) and (${branch}::text is null or branch = ${branch})
      and (not ${negative} or negative)
      and sku >= ${afterSku} and (sku, branch) > (${afterSku}, ${afterBranch})
    order by sku, branch limit ${limit}`
  // None of the ledger's events holds stock or sends it anywhere.
  return rows.map((row) => ({ ...row, reserved: '0', available: row.onHand, inTransit: '0' }))
}
