import type { Sql } from 'evenkeel'
import { formatQuantity, fromDecimal } from '../quantity.js'
import { occurredAt } from './occurred.js'
import type { Book, Decision, Order } from './rules.js'
import type { Answer } from './stream.js'

type Row = Omit<Order, 'lines'> & { id: string; lines: { sku: string; quantity: string }[] }

export async function loadBook(sql: Sql, events: readonly { key: string }[]): Promise<Book> {
  const ids = [...new Set(events.map(({ key }) => key))]
  const orders = await loadOrders(sql, ids)
  const unknown = ids.filter((id) => !orders.has(id))
  return { orders, earlyAnswers: unknown.length > 0 ? await loadEarlyAnswers(sql, unknown) : new Map() }
}

async function loadEarlyAnswers(sql: Sql, ids: readonly string[]): Promise<Book['earlyAnswers']> {
  const rows = await sql<{ order_id: string; types: Answer['type'][] }>`
    select order_id, types from unnest(${ids}::text[]) as wanted,
    lateral (select * from early_answers where order_id = wanted offset 0) found`
  return new Map(rows.map(({ order_id, types }) => [order_id, types]))
}

async function loadOrders(sql: Sql, ids: readonly string[]): Promise<Book['orders']> {
  // `offset 0` keeps this a probe for each order. With stale statistics `= any` would scan the table.
  const rows = await sql<Row>`
    select id, status, stock, awaited, steps, version::text, epoch::text, branch, email, lines
    from unnest(${ids}::text[]) as wanted,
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
  if (decision.earlyAnswers.size > 0) await saveEarlyAnswers(sql, decision.earlyAnswers)
}

async function saveEarlyAnswers(sql: Sql, changed: Book['earlyAnswers']): Promise<void> {
  const rows = [...changed].flatMap(([order_id, types]) => (types.length > 0 ? { order_id, types } : []))
  await sql`delete from early_answers where order_id = any(${[...changed.keys()]}::text[])`
  await sql`insert into early_answers select * from json_populate_recordset(null::early_answers, ${JSON.stringify(rows)})`
}
