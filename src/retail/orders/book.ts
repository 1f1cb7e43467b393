import { formatTime, jsonVersion, type Sql } from 'evenkeel'
import { z } from 'zod'
import { formatQuantity } from '../quantity.js'
import { type Decision, ORDER_STATUSES, type Order } from './rules.js'
import type { OrderEvent } from './stream.js'

export async function loadOrders(sql: Sql, events: readonly OrderEvent[]): Promise<Map<string, Order>> {
  const rows = await sql<Order & { id: string }>`
    select id, status, steps, branch, email from orders where id = any(${events.map(({ key }) => key)}::text[])`
  return new Map(rows.map(({ id, ...order }) => [id, order]))
}

export async function saveDecision(sql: Sql, decision: Decision): Promise<void> {
  const created = new Map(
    decision.history.flatMap(({ event }) => (event.type === 'OrderCreated' ? [[event.key, event.data]] : [])),
  )
  const orders = [...decision.orders].map(([id, { status, steps, branch, email, last }]) => {
    const shown = created
      .get(id)
      ?.lines.map(({ sku, quantity }) => ({ sku, quantity: formatQuantity(quantity) }))
    return { id, status, steps, version: last.version, epoch: last.epoch, branch, email, lines: shown }
  })
  const history = decision.history.map(({ event, order }) => ({
    order_id: event.key,
    step: order.steps,
    version: event.version,
    epoch: event.epoch,
    type: event.type,
    occurred_at: formatTime(event.micros.occurred),
    reason: event.type === 'OrderCancelled' ? event.data.reason : null,
  }))
  await sql`
    with saved as (
      insert into orders (id, status, steps, version, epoch, branch, email, lines)
      select id, status, steps, version, epoch, branch, email, lines
      from json_populate_recordset(null::orders, ${JSON.stringify(orders)})
      on conflict (id) do update
      set (status, steps, version, epoch) = (excluded.status, excluded.steps, excluded.version, excluded.epoch)
    )
    insert into history select * from json_populate_recordset(null::history, ${JSON.stringify(history)})`
}

const version = z.union([z.number(), z.string()]).describe('A number, or past 2^53 a decimal string.')

export const orderView = z.object({
  id: z.string(),
  status: z.enum(ORDER_STATUSES),
  version: version.describe('The last version used up, by a refused event too.'),
  stock: z.enum(['pending']).describe('An order reserves no stock.'),
  history: z
    .array(z.object({ version, type: z.string() }))
    .describe('The events that applied, in the order applied.'),
})

type OrderView = z.infer<typeof orderView>

export async function readOrder(sql: Sql, id: string): Promise<OrderView | undefined> {
  const rows = await sql<
    Omit<OrderView, 'history' | 'version'> & { last: string; version: string; type: string }
  >`
    select id, status, stock, o.version::text as last, h.version::text, type
    from orders o join history h on order_id = id where id = ${id} order by step`
  const [order] = rows
  if (!order) return undefined
  const history = rows.map(({ version, type }) => ({ version: jsonVersion(version), type }))
  return { id, status: order.status, version: jsonVersion(order.last), stock: order.stock, history }
}
