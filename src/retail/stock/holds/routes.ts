import { formatTime, type Sql } from 'evenkeel'
import { optional, pageOf, pageQuery, type Routes } from 'evenkeel/server'
import { z } from 'zod'
import { FOR_BRANCHES } from '../../branches/confinement.js'
import { code } from '../../code.js'
import { pagesOf } from '../../paging.js'
import { freeText } from '../../text.js'
import { stockConsumer } from '../consumer.js'
import type { Hold } from './rules.js'

const hold = z.object({
  sku: z.string(),
  branch: z.string(),
  reservation: z.string().optional(),
  order: z.string().optional().describe("In place of `reservation`, for an order's line."),
  quantity: z.string(),
  placedAt: z.string(),
  expiresAt: z.string().nullable(),
})

const holdQuery = z.strictObject({
  sku: optional(code),
  branch: optional(code),
  ...pageQuery(z.tuple([code, code, z.boolean(), freeText])),
})

export const holdRoutes: Routes = (api, engine) => {
  const page = pagesOf(engine, stockConsumer)

  api.get(
    '/reservations',
    {
      config: FOR_BRANCHES,
      schema: {
        summary: 'What holds stock now, by branch and then SKU',
        querystring: holdQuery,
        response: { 200: pageOf(hold) },
      },
    },
    (request) => page(request, listHolds, (last) => [last.branch, last.sku, last.forOrder, last.id]),
  )
}

async function listHolds(
  sql: Sql,
  { sku, branch, after = ['', '', false, ''], limit }: z.infer<typeof holdQuery>,
) {
  const rows = await sql<Omit<Hold, 'quantity' | 'state' | 'endedAt'> & { quantity: string }>`
    select sku, branch, for_order as "forOrder", id, trim_scale(quantity)::text as quantity,
           to_micros(placed_at) as "placedAt", to_micros(expires_at) as "expiresAt"
    from holds
    where state = 'held' and (${sku}::text is null or sku = ${sku}) and (${branch}::text is null or branch = ${branch})
      and (branch, sku, for_order, id) > (${after[0]}, ${after[1]}, ${after[2]}, ${after[3]})
    order by branch, sku, for_order, id limit ${limit}`
  return rows.map((row) => ({
    ...row,
    [row.forOrder ? 'order' : 'reservation']: row.id,
    placedAt: formatTime(row.placedAt),
    expiresAt: row.expiresAt === null ? null : formatTime(row.expiresAt),
  }))
}
