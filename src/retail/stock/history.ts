import { formatTime, type Sql } from 'evenkeel'
import { z } from 'zod'
import { code } from '../code.js'
import { storedMicros } from '../instant.js'
import { ENTRY_KINDS, type Entry } from './ledger.js'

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
  flag: z.enum(['late', 'wrong-clock']).optional(),
  source: z.string(),
  id: z.string(),
  importId: z.string().optional(),
  ingestedAt: z.string(),
})

/** An entry's place in its SKU's history: branch, date, phase and number. */
export const historyPlace = z.tuple([code, storedMicros, z.literal([0, 1]), z.int()])

type Place = z.infer<typeof historyPlace>
type HistoryItem = z.infer<typeof historyItem> & { place: Place }

interface Row extends Pick<Entry, 'kind' | 'datedAt' | 'phase' | 'number'> {
  branch: string
  quantity: string
  variance: string | null
  reason: string | null
  absorbed: boolean
  flag: NonNullable<Entry['flag']> | null
  source: string
  id: string
  importId: string | null
  ingested: number
}

/** A SKU's movements and counts, branch by branch, in business order. */
export async function readHistory(
  sql: Sql,
  {
    sku,
    branch,
    after = ['', 0, 0, 0],
    limit,
  }: { sku: string; branch?: string; after?: Place; limit: number },
): Promise<HistoryItem[]> {
  // With one branch fixed, the index can seek only by a comparison that leaves the branch out.
  const withinBranch = branch === after[0]
  const rows = await sql<Row>`
    select branch, kind, trim_scale(quantity)::text as quantity, reason, flag, source, event_id as id,
           import_id as "importId", to_micros(dated_at) as "datedAt", to_micros(ingested_at) as ingested,
           phase, number::float8,
           case kind when 'count' then trim_scale(quantity - on_hand_before(sku, branch, dated_at, number))::text end as variance,
           coalesce((dated_at, phase, number) < (
             select dated_at, phase, number from entries c
             where c.sku = e.sku and c.branch = e.branch and kind = 'count'
             order by dated_at desc, number desc limit 1
           ), false) as absorbed
    from entries e
    where sku = ${sku} and (${branch}::text is null or branch = ${branch})
      and case when ${withinBranch}
        then (dated_at, phase, number) > (from_micros(${after[1]}), ${after[2]}, ${after[3]})
        else (branch, dated_at, phase, number) > (${after[0]}, from_micros(${after[1]}), ${after[2]}, ${after[3]})
      end
    order by branch, dated_at, phase, e.number limit ${limit}`

  return rows.map((row) => ({
    sku,
    branch: row.branch,
    type: ENTRY_KINDS[row.kind],
    time: formatTime(row.datedAt),
    [row.kind === 'count' ? 'quantity' : 'delta']: row.quantity,
    variance: row.variance ?? undefined,
    reason: row.reason ?? undefined,
    absorbed: row.absorbed,
    flag: row.flag ?? undefined,
    source: row.source,
    id: row.id,
    importId: row.importId ?? undefined,
    ingestedAt: formatTime(row.ingested),
    place: [row.branch, row.datedAt, row.phase, row.number],
  }))
}
