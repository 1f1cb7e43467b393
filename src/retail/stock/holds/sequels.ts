import type { Declare } from 'evenkeel'
import { expiryOf, type HoldEvent } from './rules.js'

/** Publishes what follows from a request for a hold: its expiry, or the answer to its order. */
export function publishSequel({ publish }: Declare, event: HoldEvent, refusal: string | undefined): void {
  const { key: sku } = event
  const expiry = expiryOf(event)
  if (event.type === 'StockReservationRequested' && expiry !== null && !refusal) {
    const { branch, reservation } = event.data
    publish(
      `expiry ${JSON.stringify([sku, branch, reservation])}`,
      { type: 'StockReservationExpired', subject: sku, data: { branch, reservation } },
      { event, at: new Date(Math.ceil(expiry / 1000)) },
    )
  }
  if (event.type === 'OrderLineRequested') {
    const { order } = event.data
    publish(
      `answer ${JSON.stringify([order, sku])}`,
      { type: refusal ? 'OrderLineShort' : 'OrderLineReserved', subject: order, data: { sku } },
      { event },
    )
  }
}
