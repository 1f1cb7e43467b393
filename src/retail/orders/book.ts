import type { Sql } from 'evenkeel'
import { formatQuantity, fromDecimal } from '../quantity.js'
import { occurredAt } from './occurred.js'
import type { Decision, Order } from './rules.js'

type Row = Omit<Order, 'lines'> & { id: string; lines: { sku: string; quantity: string }[] }

export async function loadOrders(sql: Sql, events: readonly { key: string }[]): Promise<Map<string, Order>> {
  // `offset 0` keeps this a probe for each order. With stale statistics `= any` would scan the table.
  const rows = await sql<Row>`
    select id, status, stock, awaited, steps, version::text, epoch::text, branch, email, lines
    from unnest(${[...new Set(events.map(({ key }) => key))]}::text[]) as wanted,
    lateral (select * from orders where id = wanted offset 0) found`
  return new Map(
    rows.map(({ id, lines, ...order }) => [
      id,
      { ...order, lines: lines.map(({ sku, quantity }) => ({ sku, quantity: fromDecimal(quantity) })) },
    ]),
  )
}

/** The branch of each of these orders that has been created. */
export async function readBranches(sql: Sql, ids: readonly string[]): Promise<Map<string, string>> {
  const rows = await sql<
    Pick<Row, 'id' | 'branch'>
  >`select id, branch from orders where id = any(${ids}::text[])`
  return new Map(rows.map(({ id, branch }) => [id, branch]))
}

export async function saveDecision(sql: Sql, decision: Decision): Promise<void> {
  const orders = [...decision.orders].map(
    ([id, { lines, ...order }]): Row => ({
      ...order,
      id,
      lines: lines.map(({ sku, quantity }) => ({ sku, quantity: formatQuantity(quantity) })),
    }),
  )
  const history = decision.history.map(({ event, order }) => ({
    order_id: event.key,
    step: order.steps,
    version: event.version,
    epoch: event.epoch,
    type: event.type,
    occurred_at: occurredAt(event.micros.occurred),
    reason: event.type === 'OrderCancelled' ? event.data.reason : null,
  }))
  await sql`
    with saved as (
      insert into orders select * from json_populate_recordset(null::orders, ${JSON.stringify(orders)})
      on conflict (id) do update set (status, stock, awaited, steps, version, epoch) =
        (excluded.status, excluded.stock, excluded.awaited, excluded.steps, excluded.version, excluded.epoch)
    )
    insert into history select * from json_populate_recordset(null::history, ${JSON.stringify(history)})`
}
