import { type EventIdentity, formatTime, type Sql } from 'evenkeel'
import { z } from 'zod'
import { code } from '../code.js'
import { storedMicros } from '../instant.js'
import { ENTRY_KINDS, type Entry } from './ledger.js'

const identity = z.object({ source: z.string(), id: z.string() })

export const historyItem = z.object({
  sku: z.string(),
  branch: z.string(),
  type: z.string(),
  time: z.string().describe('When the ledger dates it.'),
  delta: z.string().optional().describe('Of a movement.'),
  quantity: z.string().optional().describe('Of a count.'),
  variance: z.string().optional().describe('Of a count: how far it is above the book figure.'),
  reason: z.string().optional(),
  absorbed: z.boolean().describe("A count comes after it, so it is no part of today's level."),
  voidedBy: identity
    .optional()
    .describe('The void that cancelled it, or the live event that took the place of this row.'),
  voids: identity.optional().describe('Of a void.'),
  flag: z.enum(['late', 'wrong-clock']).optional(),
  source: z.string(),
  id: z.string(),
  importId: z.string().optional(),
  ingestedAt: z.string(),
})

export type HistoryItem = z.infer<typeof historyItem>

/** An entry's place in the history: SKU, branch, date, phase and number. */
export const historyPlace = z.tuple([code, code, storedMicros, z.literal([0, 1]), z.int()])

type Place = z.infer<typeof historyPlace>

interface Row extends Pick<Entry, 'kind' | 'datedAt' | 'phase' | 'number'> {
  sku: string
  branch: string
  quantity: string
  variance: string | null
  reason: string | null
  absorbed: boolean
  flag: NonNullable<Entry['flag']> | null
  source: string
  id: string
  other: EventIdentity | null
  importId: string | null
  ingested: number
}

export interface HistoryQuery {
  sku?: string
  branch?: string
  /** Turns each level's order round. */
  newest?: boolean
  after?: Place
  limit: number
}

/** Movements, counts and voids, level by level, in business order. */
export async function readHistory(
  sql: Sql,
  { sku, branch, newest, after = ['', '', 0, 0, 0], limit }: HistoryQuery,
): Promise<(HistoryItem & { place: Place })[]> {
  const [beyond, start, direction] = newest ? ['<', 'infinity', 'desc'] : ['>', '-infinity', 'asc']
  const inOrder = `dated_at ${direction}, phase ${direction}, number ${direction}`
  const rest = `where sku = s and branch = b and (dated_at, phase, number) ${beyond} (since, $6, $7) order by ${inOrder} limit $8`
  const rows = await sql.query<Row>(
    `
    select sku, branch, kind, trim_scale(quantity)::text as quantity, reason, flag, source, event_id as id,
           import_id as "importId", to_micros(dated_at) as "datedAt", to_micros(ingested_at) as ingested,
           phase, number::float8,
           case when other_id is not null then json_build_object('source', other_source, 'id', other_id) end as other,
           case when kind = 'count' and other_id is null
                then trim_scale(quantity - on_hand_before(sku, branch, dated_at, number))::text end as variance,
           other_id is null and coalesce((dated_at, phase, number) < (
             select dated_at, phase, number from entries c
             where c.sku = page.sku and c.branch = page.branch and kind = 'count'
             order by dated_at desc, number desc limit 1
           ), false) as absorbed
    from (
      select e.*
      from (
        select sku as s, branch as b,
               case when (sku, branch) = ($3, $4) then from_micros($5) else '${start}' end as since
        from levels
        where ($1::text is null or sku = $1) and ($2::text is null or branch = $2)
          and sku >= $3 and (sku, branch) >= ($3, $4) and entry_count > 0
        order by sku, branch limit $8 + 1
      ) l, lateral (
        select * from (
          (select *, null as other_source, null as other_id from entries ${rest}) union all (select * from voided ${rest})
        ) every
      ) e
      order by s, b, ${inOrder} limit $8
    ) page
    order by sku, branch, ${inOrder}`,
    [sku, branch, ...after, limit],
  )

  return rows.map((row) => ({
    sku: row.sku,
    branch: row.branch,
    type: ENTRY_KINDS[row.kind],
    time: formatTime(row.datedAt),
    ...(row.kind !== 'void' && { [row.kind === 'count' ? 'quantity' : 'delta']: row.quantity }),
    variance: row.variance ?? undefined,
    reason: row.reason ?? undefined,
    absorbed: row.absorbed,
    [row.kind === 'void' ? 'voids' : 'voidedBy']: row.other ?? undefined,
    flag: row.flag ?? undefined,
    source: row.source,
    id: row.id,
    importId: row.importId ?? undefined,
    ingestedAt: formatTime(row.ingested),
    place: [row.sku, row.branch, row.datedAt, row.phase, row.number],
  }))
}
