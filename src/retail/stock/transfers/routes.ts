import { formatTime, type Sql } from 'evenkeel'
import { optional, pageOf, pageQuery, type Routes } from 'evenkeel/server'
import { z } from 'zod'
import { FOR_BRANCHES } from '../../branches/confinement.js'
import { code } from '../../code.js'
import { pagesOf } from '../../paging.js'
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

const transferQuery = z.strictObject({
  sku: optional(code),
  branch: optional(code).describe('Those from it or to it.'),
  open: optional(z.stringbool()).describe('`true` lists only those with stock in transit.'),
  ...pageQuery(z.tuple([code, reference])),
})

export const transferRoutes: Routes = (api, engine) => {
  const page = pagesOf(engine, stockConsumer)

  api.get(
    '/transfers',
    {
      config: FOR_BRANCHES,
      schema: {
        summary: 'Transfers, by SKU and then id',
        querystring: transferQuery,
        response: { 200: pageOf(transferView) },
      },
    },
    (request) => page(request, listTransfers, (last) => [last.sku, last.transfer]),
  )
}

async function listTransfers(
  sql: Sql,
  { sku, branch, open = false, after = ['', ''], limit }: z.infer<typeof transferQuery>,
) {
  const rows = await sql<Row>`
    select sku, id as transfer, from_branch as "from", to_branch as "to", to_micros(sent_at) as "sentAt",
           trim_scale(quantity)::text as quantity, trim_scale(in_transit)::text as "inTransit",
           trim_scale(received)::text as received, trim_scale(damaged)::text as damaged,
           trim_scale(returned)::text as returned
    from transfers
    where (${sku}::text is null or sku = ${sku}) and (not ${open} or in_transit > 0)
      and (${branch}::text is null or from_branch = ${branch} or to_branch = ${branch})
      and (sku, id) > (${after[0]}, ${after[1]})
    order by sku, id limit ${limit}`
  return rows.map((row) => ({ ...row, sentAt: formatTime(row.sentAt) }))
}
