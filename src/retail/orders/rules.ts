import type { OrderEvent } from './stream.js'

export const ORDER_STATUSES = ['created', 'paid', 'fulfilled', 'cancelled'] as const
export type OrderStatus = (typeof ORDER_STATUSES)[number]

/** Fulfilling reports a fact, so it needs no payment before it: an order may be paid on delivery. */
const STEPS: Record<OrderEvent['type'], { from: readonly (OrderStatus | undefined)[]; to: OrderStatus }> = {
  OrderCreated: { from: [undefined], to: 'created' },
  OrderPaid: { from: ['created'], to: 'paid' },
  OrderFulfilled: { from: ['created', 'paid'], to: 'fulfilled' },
  OrderCancelled: { from: ['created', 'paid'], to: 'cancelled' },
}

export interface Order {
  status: OrderStatus
  /** How many events have applied to it. */
  steps: number
  branch: string
  email: string | null
}

/** An event that applied, with its order as it left it. */
export interface Change {
  event: OrderEvent
  order: Order
}

export interface Decision {
  /** Each order that exists and had an event, as it is afterwards, with the last of them. */
  orders: Map<string, Order & { last: OrderEvent }>
  history: Change[]
  refusals: Map<OrderEvent, string>
}

/** Takes the orders through their events. An impossible step is refused, and still uses up its version. */
export function decide(events: readonly OrderEvent[], before: ReadonlyMap<string, Order>): Decision {
  const decision: Decision = { orders: new Map(), history: [], refusals: new Map() }
  for (const event of events) {
    const order = decision.orders.get(event.key) ?? before.get(event.key)
    const next = step(event, order)
    if (typeof next === 'string') decision.refusals.set(event, next)
    else decision.history.push({ event, order: next })
    const after = typeof next === 'string' ? order : next
    if (after) decision.orders.set(event.key, { ...after, last: event })
  }
  return decision
}

/** The order after the event, or why it is refused. In a replay the answer that was given stands. */
function step(event: OrderEvent, order: Order | undefined): Order | string {
  const { recorded } = event
  const { from, to: status } = STEPS[event.type]
  if (recorded?.status === 'refused') return recorded.reason
  if (recorded || from.includes(order?.status)) {
    if (order) return { ...order, status, steps: order.steps + 1 }
    if (event.type === 'OrderCreated')
      return { status, steps: 1, branch: event.data.branch, email: event.data.email ?? null }
  }
  return 'invalid-transition'
}
