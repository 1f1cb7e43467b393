import { SCOPE_ATTRIBUTE } from 'evenkeel/server'
import type { Quantity } from '../quantity.js'
import type { Answer, OrderEvent } from './stream.js'

export const ORDER_STATUSES = ['created', 'paid', 'fulfilled', 'cancelled'] as const
export type OrderStatus = (typeof ORDER_STATUSES)[number]

export const STOCK_STATES = ['pending', 'reserved', 'short', 'released', 'shipped'] as const
export type StockState = (typeof STOCK_STATES)[number]

interface Step {
  from: readonly (OrderStatus | undefined)[]
  to: OrderStatus
  /** It holds whether or not the lines have been answered. */
  stock?: StockState
}

/** Fulfilling reports a fact, so it needs no payment before it: an order may be paid on delivery. */
const STEPS: Record<OrderEvent['type'], Step> = {
  OrderCreated: { from: [undefined], to: 'created' },
  OrderPaid: { from: ['created'], to: 'paid' },
  OrderFulfilled: { from: ['created', 'paid'], to: 'fulfilled', stock: 'shipped' },
  OrderCancelled: { from: ['created', 'paid'], to: 'cancelled', stock: 'released' },
}

export interface Line {
  sku: string
  quantity: Quantity
}

export interface Order {
  status: OrderStatus
  stock: StockState
  /** How many of its SKUs have yet to be reserved. */
  awaited: number
  /** How many events have applied to it. */
  steps: number
  /** The last one used up, by a refused event too. */
  version: OrderEvent['version']
  epoch: OrderEvent['epoch']
  branch: string
  email: string | null
  lines: readonly Line[]
}

/** An event that applied, with its order as it left it. */
export interface Change<Cause = OrderEvent> {
  event: Cause
  order: Order
}

/** By order id. */
export interface Book {
  orders: Map<string, Order>
  /** To orders that have yet to be created. A restored store finds both on Kafka, and may read either first. */
  earlyAnswers: Map<string, Answer['type'][]>
}

/** As a book, it holds what the events have changed. */
export interface Decision extends Book {
  history: Change[]
  /** The changes of an order's `stock`. */
  stockChanges: Change<OrderEvent | Answer>[]
  refusals: Map<OrderEvent | Answer, string>
}

/** Takes the orders through their events. An impossible step is refused, and still uses up its version. */
export function decide(events: readonly (OrderEvent | Answer)[], before: Book): Decision {
  const decision: Decision = {
    orders: new Map(),
    earlyAnswers: new Map(),
    history: [],
    stockChanges: [],
    refusals: new Map(),
  }
  const orderOf = (id: string) => decision.orders.get(id) ?? before.orders.get(id)
  const earlyAnswersTo = (id: string) => decision.earlyAnswers.get(id) ?? before.earlyAnswers.get(id) ?? []
  function keep(event: OrderEvent | Answer, order: Order): Order {
    if (order.stock !== orderOf(event.key)?.stock) decision.stockChanges.push({ event, order })
    decision.orders.set(event.key, order)
    return order
  }

  for (const event of events) {
    const [order, early] = [orderOf(event.key), earlyAnswersTo(event.key)]
    if (event.type === 'OrderLineReserved' || event.type === 'OrderLineShort') {
      if (order) keep(event, hear(event.type, order))
      else decision.earlyAnswers.set(event.key, [...early, event.type])
      continue
    }
    const next = step(event, order)
    if (typeof next === 'string') {
      decision.refusals.set(event, next)
      if (order) keep(event, { ...order, version: event.version, epoch: event.epoch })
      continue
    }
    decision.history.push({ event, order: next })
    let after = keep(event, next)
    for (const answer of early) after = keep(event, hear(answer, after))
    if (early.length > 0) decision.earlyAnswers.set(event.key, [])
  }
  return decision
}

/** What an order wants of each SKU. Two lines of one SKU are judged together. */
export function totalsOf(lines: readonly Line[]): Map<string, Quantity> {
  const totals = new Map<string, Quantity>()
  for (const { sku, quantity } of lines) totals.set(sku, (totals.get(sku) ?? 0n) + quantity)
  return totals
}

/** The order after the event, or why it is refused. In a replay the answer that was given stands. */
function step(event: OrderEvent, order: Order | undefined): Order | string {
  const { recorded, version, epoch } = event
  const { from, to: status, stock = order?.stock ?? 'pending' } = STEPS[event.type]
  if (recorded?.status === 'refused') return recorded.reason
  // Intake cannot know the branch of an order that came by another way and has yet to apply.
  const sender = event.attributes[SCOPE_ATTRIBUTE]
  if (!recorded && order && sender !== undefined && sender !== order.branch) return 'wrong-branch'
  if (recorded || from.includes(order?.status)) {
    const reached = { status, stock, version, epoch }
    if (order) return { ...order, ...reached, steps: order.steps + 1 }
    if (event.type === 'OrderCreated') {
      const { branch, lines, email = null } = event.data
      return { ...reached, steps: 1, awaited: totalsOf(lines).size, branch, email, lines }
    }
  }
  return 'invalid-transition'
}

/** An answer counts only while the order waits for it. Whatever ended the wait has also ended every hold. */
function hear(type: Answer['type'], order: Order): Order {
  if (order.stock !== 'pending') return order
  if (type === 'OrderLineShort') return { ...order, stock: 'short' }
  return { ...order, awaited: order.awaited - 1, stock: order.awaited === 1 ? 'reserved' : 'pending' }
}
