import { formatTime } from 'evenkeel'
import { optional, pageOf, pageQuery, type Routes, toPage } from 'evenkeel/server'
import { z } from 'zod'
import { branchFor, FOR_BRANCHES } from '../../branches/confinement.js'
import { code } from '../../code.js'
import { reference } from '../../text.js'
import { stockConsumer } from '../consumer.js'

export const transferView = z.object({
  sku: z.string(),
  transfer: z.string(),
  from: z.string(),
  to: z.string(),
  quantity: z.string().describe('What was sent. The next four add up to it.'),
  inTransit: z.string(),
  received: z.string(),
  damaged: z.string(),
  returned: z.string(),
  sentAt: z.string(),
})

type Row = Omit<z.infer<typeof transferView>, 'sentAt'> & { sentAt: number }

export const transferRoutes: Routes = (api, engine) => {
  api.get(
    '/transfers',
    {
      config: FOR_BRANCHES,
      schema: {
        summary: 'Transfers, by SKU and then id',
        querystring: z.strictObject({
          sku: optional(code),
          branch: optional(code).describe('Those from it or to it.'),
          open: optional(z.stringbool()).describe('`true` lists only those with stock in transit.'),
          ...pageQuery(z.tuple([code, reference])),
        }),
        response: { 200: pageOf(transferView) },
      },
    },
    async ({ caller, query: { sku, open = false, limit, after = ['', ''], ...query } }) => {
      const branch = branchFor(caller, query.branch)
      const rows = await engine.read(
        stockConsumer,
        (sql) => sql<Row>`
          select sku, id as transfer, from_branch as "from", to_branch as "to", to_micros(sent_at) as "sentAt",
                 trim_scale(quantity)::text as quantity, trim_scale(in_transit)::text as "inTransit",
                 trim_scale(received)::text as received, trim_scale(damaged)::text as damaged,
                 trim_scale(returned)::text as returned
          from transfers
          where (${sku}::text is null or sku = ${sku}) and (not ${open} or in_transit > 0)
            and (${branch}::text is null or from_branch = ${branch} or to_branch = ${branch})
            and (sku, id) > (${after[0]}, ${after[1]})
          order by sku, id limit ${limit + 1}`,
      )
      const transfers = rows.map((row) => ({ ...row, sentAt: formatTime(row.sentAt) }))
      return toPage(transfers, limit, (last) => [last.sku, last.transfer])
    },
  )
}
