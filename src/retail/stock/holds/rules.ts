// A hold keeps stock for a reservation or for an order's line. All times are microseconds since 1970.

import type { Quantity } from '../../quantity.js'
import { asReported, atIngestion } from '../dating.js'
import type { Ledger } from '../ledger.js'
import type { StockEvent, StockEventOf } from '../stream.js'

type HoldState = 'held' | 'committed' | 'released' | 'expired'

export type HoldEvent = StockEventOf<`StockReservation${string}` | `OrderLine${string}`>

export interface HoldName {
  readonly sku: string
  readonly branch: string
  /** Orders and reservations have ids apart, so that no sender can end an order's hold. */
  readonly forOrder: boolean
  readonly id: string
}

export interface Hold extends HoldName {
  readonly state: HoldState
  readonly quantity: Quantity
  readonly placedAt: number
  readonly expiresAt: number | null
  readonly endedAt: number | null
}

export function isHoldEvent(event: StockEvent): event is HoldEvent {
  return 'reservation' in event.data || 'order' in event.data
}

export function holdNameOf({ key: sku, data }: HoldEvent): HoldName {
  const forOrder = 'order' in data
  return { sku, branch: data.branch, forOrder, id: forOrder ? data.order : data.reservation }
}

export function expiryOf({ data, micros }: HoldEvent): number | null {
  return 'ttlSeconds' in data && data.ttlSeconds ? micros.ingested + Math.ceil(data.ttlSeconds * 1e6) : null
}

function keyOf({ sku, branch, forOrder, id }: HoldName): string {
  return [sku, branch, forOrder, id].join('\n')
}

/** The holds as a batch leaves them. */
export class Holds {
  readonly #stored: ReadonlyMap<string, Hold>
  readonly #changed = new Map<string, Hold>()
  readonly #ledger: Ledger

  constructor(stored: readonly Hold[], ledger: Ledger) {
    this.#stored = new Map(stored.map((hold) => [keyOf(hold), hold]))
    this.#ledger = ledger
  }

  get changed(): Hold[] {
    return [...this.#changed.values()]
  }

  place(event: StockEventOf<'StockReservationRequested' | 'OrderLineRequested'>): string | undefined {
    const { branch, quantity } = event.data
    const earlier = this.#find(event)
    if (earlier) return earlier.state === 'held' ? 'reservation-exists' : 'reservation-closed'
    if (!this.#ledger.grants(event, branch, quantity)) return 'insufficient-stock'
    this.#ledger.open(event.key, branch).reserved += quantity
    this.#keep(newHold(event, quantity))
    return undefined
  }

  commit(event: StockEventOf<'StockReservationCommitted'>): string | undefined {
    const hold = this.#findHeld(event)
    if (typeof hold === 'string') return hold
    const taken = event.data.quantity ?? hold.quantity
    if (taken > hold.quantity) return 'exceeds-reservation'
    const reason = `reservation ${hold.id}`
    const entry = { event, branch: hold.branch, kind: 'commit', quantity: -taken, reason } as const
    return this.#end(hold, 'committed', this.#ledger.post(entry, atIngestion))
  }

  release(event: StockEventOf<'StockReservationReleased'>): string | undefined {
    const hold = this.#findHeld(event)
    return typeof hold === 'string' ? hold : this.#end(hold, 'released', event.micros.ingested)
  }

  /** Every hold with a time to live gets this event, and most have ended by then. */
  expire(event: StockEventOf<'StockReservationExpired'>): undefined {
    const hold = this.#find(event)
    if (hold?.state === 'held') this.#end(hold, 'expired', event.micros.ingested)
  }

  /** Shipping is a fact, so it deducts the line whether that is held or not. */
  finishLine(event: StockEventOf<'OrderLineReleased' | 'OrderLineShipped'>): undefined {
    const { branch, order, quantity } = event.data
    const shipped = event.type === 'OrderLineShipped'
    const entry = { event, branch, kind: 'shipment', quantity: -quantity, reason: `order ${order}` } as const
    const at = shipped ? this.#ledger.post(entry, asReported) : event.micros.ingested
    // An empty hold that has ended turns away the request, should this have overtaken it.
    const hold = this.#find(event) ?? newHold(event, 0n)
    if (hold.state === 'held') this.#end(hold, shipped ? 'committed' : 'released', at)
  }

  #find(event: HoldEvent): Hold | undefined {
    const key = keyOf(holdNameOf(event))
    return this.#changed.get(key) ?? this.#stored.get(key)
  }

  #findHeld(event: HoldEvent): Hold | string {
    const hold = this.#find(event)
    if (!hold) return 'unknown-reservation'
    return hold.state === 'held' ? hold : 'reservation-closed'
  }

  #end(hold: Hold, state: HoldState, at: number): undefined {
    if (hold.quantity > 0n) this.#ledger.open(hold.sku, hold.branch).reserved -= hold.quantity
    this.#keep({ ...hold, state, endedAt: Math.max(at, hold.placedAt) })
  }

  #keep(hold: Hold): void {
    this.#changed.set(keyOf(hold), hold)
  }
}

function newHold(event: HoldEvent, quantity: Quantity): Hold {
  const times = { placedAt: event.micros.ingested, expiresAt: expiryOf(event), endedAt: null }
  return { ...holdNameOf(event), state: 'held', quantity, ...times }
}
