import type { Sql } from 'evenkeel'
import { z } from 'zod'
import { formatQuantity, fromDecimal } from '../quantity.js'
import { levelId } from './ledger.js'

export const stockLevel = z.object({
  sku: z.string(),
  branch: z.string(),
  onHand: z.string(),
  reserved: z.string(),
  available: z.string(),
  inTransit: z.string(),
})

export type StockLevel = z.infer<typeof stockLevel>

export type LevelRow = Omit<StockLevel, 'available'>

/** A level whose entries were all voided is as one that never was. */
export const IS_LISTED =
  '(voided_count = 0 or voided_count < entry_count or reserved <> 0 or in_transit <> 0)'

export interface LevelQuery {
  sku?: string
  branch?: string
  /** Microseconds since 1970. The level then is by all that is known now. */
  asOf?: number
  /** Only the levels that are below zero now. */
  negative?: boolean
  /** Also the levels that have nothing left, because all their entries were voided. */
  emptied?: boolean
  after?: [sku: string, branch: string]
  limit: number
}

export async function readLevels(sql: Sql, query: LevelQuery): Promise<StockLevel[]> {
  const {
    sku,
    branch,
    asOf,
    negative = false,
    emptied = false,
    after: [afterSku, afterBranch] = ['', ''],
    limit,
  } = query
  // Statements are planned with their values, so a filter that is not used costs nothing.
  const rows = await sql.query<LevelRow>(
    `select sku, branch,
           (case when at is null then on_hand else on_hand_before(sku, branch, at, entry_count + 1) end)::text as "onHand",
           (case when at is null then reserved else (
             select coalesce(sum(quantity), 0) from holds h
             where h.sku = l.sku and h.branch = l.branch and placed_at <= at and coalesce(ended_at > at, true)
           ) end)::text as reserved,
           (case when at is null then in_transit else (
             select coalesce(sum(delta), 0) from transit t where t.sku = l.sku and t.branch = l.branch and dated_at <= at
           ) end)::text as "inTransit"
    from levels l, (select from_micros($1) as at) given
    where ($2::text is null or sku = $2) and ($3::text is null or branch = $3)
      and (not $4 or negative) and ($5 or ${IS_LISTED}) and sku >= $6 and (sku, branch) > ($6, $7)
    order by sku, branch limit $8`,
    [asOf, sku, branch, negative, emptied, afterSku, afterBranch, limit],
  )
  return rows.map(toLevel)
}

/** The level of each `levelId` as it is now, or undefined where there is none. */
export async function readLevelsById(sql: Sql, ids: readonly string[]): Promise<(StockLevel | undefined)[]> {
  const rows = await sql<LevelRow>`
    select sku, branch, on_hand::text as "onHand", reserved::text, in_transit::text as "inTransit"
    from unnest(${[...new Set(ids)]}::text[]) as id,
    lateral (select * from levels where sku = split_part(id, e'\\n', 1) and branch = split_part(id, e'\\n', 2) offset 0) level`
  const found = new Map(rows.map((row) => [levelId(row.sku, row.branch), toLevel(row)]))
  return ids.map((id) => found.get(id))
}

export function toLevel({ sku, branch, ...row }: LevelRow): StockLevel {
  const onHand = fromDecimal(row.onHand)
  const reserved = fromDecimal(row.reserved)
  return {
    sku,
    branch,
    onHand: formatQuantity(onHand),
    reserved: formatQuantity(reserved),
    available: formatQuantity(onHand - reserved),
    inTransit: formatQuantity(fromDecimal(row.inTransit)),
  }
}
