import { formatTime } from 'evenkeel'
import { optional, pageOf, pageQuery, type Routes, toPage } from 'evenkeel/server'
import { z } from 'zod'
import { branchFor, FOR_BRANCHES } from '../../branches/confinement.js'
import { code } from '../../code.js'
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

export const holdRoutes: Routes = (api, engine) => {
  api.get(
    '/reservations',
    {
      config: FOR_BRANCHES,
      schema: {
        summary: 'What holds stock now, by branch and then SKU',
        querystring: z.strictObject({
          sku: optional(code),
          branch: optional(code),
          ...pageQuery(z.tuple([code, code, z.boolean(), freeText])),
        }),
        response: { 200: pageOf(hold) },
      },
    },
    async ({ caller, query: { sku, limit, after = ['', '', false, ''], ...query } }) => {
      const branch = branchFor(caller, query.branch)
      const rows = await engine.read(
        stockConsumer,
        (sql) => sql<Omit<Hold, 'quantity' | 'state' | 'endedAt'> & { quantity: string }>`
          select sku, branch, for_order as "forOrder", id, trim_scale(quantity)::text as quantity,
                 to_micros(placed_at) as "placedAt", to_micros(expires_at) as "expiresAt"
          from holds
          where state = 'held' and (${sku}::text is null or sku = ${sku}) and (${branch}::text is null or branch = ${branch})
            and (branch, sku, for_order, id) > (${after[0]}, ${after[1]}, ${after[2]}, ${after[3]})
          order by branch, sku, for_order, id limit ${limit + 1}`,
      )
      const holds = rows.map((row) => ({
        ...row,
        [row.forOrder ? 'order' : 'reservation']: row.id,
        placedAt: formatTime(row.placedAt),
        expiresAt: row.expiresAt === null ? null : formatTime(row.expiresAt),
      }))
      return toPage(holds, limit, (last) => [last.branch, last.sku, last.forOrder, last.id])
    },
  )
}
