import { formatTime, jsonVersion, type Sql } from 'evenkeel'
import { z } from 'zod'
import { orderView } from './book.js'

export const orderItem = orderView.omit({ history: true }).extend({
  branch: z.string(),
  createdAt: z.string().describe('When its first event occurred.'),
  lines: z.array(z.object({ sku: z.string(), quantity: z.string() })),
})

export type OrderItem = z.infer<typeof orderItem>

type Place = [createdAt: number, id: string]

export type OrderQuery = Partial<Pick<OrderItem, 'id' | 'branch' | 'status' | 'stock'>> & {
  after?: Place
  limit: number
}

/** Newest first. */
export async function listOrders(sql: Sql, query: OrderQuery): Promise<(OrderItem & { place: Place })[]> {
  const { id, branch, status, stock, after, limit } = query
  const rows = await sql<Omit<OrderItem, 'createdAt' | 'version'> & { micros: number; version: string }>`
    select id, status, stock, branch, lines, o.version::text, (extract(epoch from occurred_at) * 1000000)::float8 as micros
    from history join orders o on id = order_id
    where step = 1 and (${id}::text is null or id = ${id}) and (${branch}::text is null or branch = ${branch})
      and (${status}::text is null or status = ${status}) and (${stock}::text is null or stock = ${stock})
      and (${!after} or (occurred_at, order_id) < (timestamptz 'epoch' + ${after?.[0]}::bigint * interval '1 microsecond', ${after?.[1]}))
    order by occurred_at desc, order_id desc limit ${limit}`
  return rows.map(({ micros, version, ...row }) => ({
    ...row,
    version: jsonVersion(version),
    createdAt: formatTime(micros),
    place: [micros, row.id],
  }))
}
