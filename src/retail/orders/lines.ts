import type { Declare } from 'evenkeel'
import { formatQuantity } from '../quantity.js'
import type { StockEvent } from '../stock/stream.js'
import { occurredAt } from './occurred.js'
import { type Decision, type StockState, totalsOf } from './rules.js'

/** What every SKU of an order is told when the order's `stock` comes to each state. */
const TOLD: Partial<Record<StockState, StockEvent['type']>> = {
  pending: 'OrderLineRequested',
  short: 'OrderLineReleased',
  released: 'OrderLineReleased',
  shipped: 'OrderLineShipped',
}

/** A SKU hears of an order in the order told, and each thing once, so cancelling a short order says nothing new. */
export function tellStock({ publish }: Declare, { event, order }: Decision['stockChanges'][number]): void {
  const type = TOLD[order.stock]
  if (!type) return
  // What is dated at ingestion comes after the counts of that instant, and what has a sender's time before them.
  const { ingested, claimed = Number.POSITIVE_INFINITY } = event.micros
  // A release has two causes. Undated, it is the same event whichever of them a restored store reads first.
  const time = type === 'OrderLineReleased' ? undefined : occurredAt(Math.min(claimed, ingested + 1))
  for (const [sku, total] of totalsOf(order.lines)) {
    const data = { order: event.key, branch: order.branch, quantity: formatQuantity(total) }
    publish(`${type} ${JSON.stringify([event.key, sku])}`, { type, subject: sku, time, data }, { event })
  }
}
