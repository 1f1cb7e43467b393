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
}

export interface Decision {
  /** Each order that exists and had an event, as it is afterwards, with the last of them. */
  orders: Map<string, Order & { last: OrderEvent }>
  /** The events that applied, each with its place in its order's history. */
  history: { event: OrderEvent; step: number }[]
  refused: Set<OrderEvent>
}

/** Takes the orders through their events. An impossible step is refused, and still uses up its version. */
export function decide(events: readonly OrderEvent[], before: ReadonlyMap<string, Order>): Decision {
  const decision: Decision = { orders: new Map(), history: [], refused: new Set() }
  for (const event of events) {
    let order: Order | undefined = decision.orders.get(event.key) ?? before.get(event.key)
    const { from, to } = STEPS[event.type]
    if (from.includes(order?.status)) {
      order = { status: to, steps: (order?.steps ?? 0) + 1 }
      decision.history.push({ event, step: order.steps })
    } else decision.refused.add(event)
    if (order) decision.orders.set(event.key, { ...order, last: event })
  }
  return decision
}
