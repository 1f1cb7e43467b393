// Orders as the API shows them.

import { formatTime, jsonVersion, type Sql } from 'evenkeel'
import { z } from 'zod'
import { ORDER_STATUSES, STOCK_STATES } from './rules.js'

const version = z.union([z.number(), z.string()]).describe('A number, or past 2^53 a decimal string.')

export const orderView = z.object({
  id: z.string(),
  status: z.enum(ORDER_STATUSES),
  version: version.describe('The last version used up, by a refused event too.'),
  stock: z.enum(STOCK_STATES),
  history: z
    .array(z.object({ version, type: z.string() }))
    .describe('The events that applied, in the order applied.'),
})

export type OrderView = z.infer<typeof orderView>

/** With `branch`, another branch's order is as unknown as one that does not exist. */
export async function readOrder(sql: Sql, id: string, branch?: string): Promise<OrderView | undefined> {
  const rows = await sql<
    Omit<OrderView, 'history' | 'version'> & { last: string; version: string; type: string }
  >`
    select id, status, stock, o.version::text as last, h.version::text, type
    from orders o join history h on order_id = id
    where id = ${id} and (${branch}::text is null or branch = ${branch}) order by step`
  const [order] = rows
  if (!order) return undefined
  const history = rows.map(({ version, type }) => ({ version: jsonVersion(version), type }))
  return { id, status: order.status, version: jsonVersion(order.last), stock: order.stock, history }
}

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
