// A made-up day in a chain: what each sender sends, and when it gets through.

import { seeded } from '../engine/seeded.js'
import { productOf } from './products.js'

export const HOT_SKU = 'HOT-CONSOLE'
export const HOT_UNITS = 100
const SKUS = 400
const SKUS_A_BRANCH = 6
/** The day is sent in this many rounds, and the stragglers in one more. */
export const ROUNDS = 4
/** All of it is sent now. So the day is squeezed into the last hour, or every sale would show as hours late. */
const ROUND_MS = 10 * 60_000
/** The offline branch's sales are meant to. */
const OFFLINE_ROUND_MS = 3 * 3600_000

export interface ChainEvent {
  specversion: '1.0'
  source: string
  id: string
  type: string
  subject: string
  time: string
  aggregateversion?: number
  data: Record<string, string | number | { sku: string; quantity: number }[]>
}

export interface Delivery {
  /** The branch whose key sends it, or undefined for the head office. */
  sender: string | undefined
  round: number
  event: ChainEvent
}

export interface Chain {
  branches: string[]
  /** Its link is down all day. */
  offline: string
  /** The order whose payment is never sent. */
  stuckOrder: string
  /** Each event once, as it happened. */
  events: ChainEvent[]
  /** In the order sent, with the repeats. Round 0 opens the day, and `ROUNDS + 1` ends it. */
  deliveries: Delivery[]
  repeats: number
  delayed: number
}

export function makeChain(size: number, seed: number, nowMs: number): Chain {
  const random = seeded(seed)
  const below = (limit: number) => Math.floor(random() * limit)
  const branches = Array.from({ length: size }, (_, index) => `B${String(index + 1).padStart(4, '0')}`)
  const offline = branches[1] as string
  const chain: Chain = {
    branches,
    offline,
    stuckOrder: 'WEB-1',
    events: [],
    deliveries: [],
    repeats: 0,
    delayed: 0,
  }
  const during = (round: number, roundMs: number) =>
    nowMs - (ROUNDS + 0.5) * roundMs + Math.max(0, (round - 1) * roundMs + 1 + below(roundMs))

  /** Only what commutes can be delayed without changing the result. Anything can be repeated. */
  function send(
    sender: string | undefined,
    round: number,
    fields: Pick<ChainEvent, 'type' | 'subject' | 'data' | 'aggregateversion'>,
    delayable = false,
  ): void {
    const source = sender ? `/branches/${sender}` : '/head-office'
    const time = new Date(during(round, sender === offline ? OFFLINE_ROUND_MS : ROUND_MS)).toISOString()
    const event: ChainEvent = { specversion: '1.0', source, id: `e${chain.events.length}`, time, ...fields }
    const later = (than: number) => than + 1 + below(ROUNDS + 1 - than)
    const arrives = delayable && random() < 0.05 ? later(round) : round
    chain.events.push(event)
    chain.deliveries.push({ sender, round: arrives, event })
    if (arrives !== round) chain.delayed++
    if (arrives <= ROUNDS && random() < 0.03) {
      chain.deliveries.push({ sender, round: later(arrives), event })
      chain.repeats++
    }
  }

  const skuNamed = (number: number) => `SKU-${String(number).padStart(3, '0')}`
  const skuOf = (place: number, shelf: number) => skuNamed((place * 7 + shelf * 61) % SKUS)
  for (const [place, branch] of branches.entries()) {
    const report = (round: number, type: string, shelf: number, data: object) =>
      send(branch, round, { type, subject: skuOf(place, shelf), data: { branch, ...data } }, round > 0)
    for (let shelf = 0; shelf < SKUS_A_BRANCH; shelf++)
      report(0, 'StockCounted', shelf, { quantity: 100 + below(100) })
    for (let round = 1; round <= ROUNDS; round++) {
      for (let sale = 0; sale < 5; sale++)
        report(round, 'StockMovementRecorded', below(SKUS_A_BRANCH), { delta: -1 - below(3), reason: 'sale' })
    }
    if (random() < 0.3) report(2, 'StockCounted', 0, { quantity: 90 + below(100) })
    if (branch !== offline && place % 6 === 0) trade(place, branch)
  }

  /** A transfer that arrives short and damaged, a hold, and a web order whose versions come in any order. */
  function trade(place: number, branch: string): void {
    const to = branches[(place + 2) % size] as string
    const moved = { subject: skuOf(place, 1) }
    const transfer = `T-${branch}`
    if (to !== offline) {
      send(branch, 1, {
        ...moved,
        type: 'StockTransferRequested',
        data: { transfer, from: branch, to, quantity: 12 },
      })
      send(to, 3, { ...moved, type: 'StockTransferReceived', data: { transfer, quantity: 9, damaged: 1 } })
      if (random() < 0.5) send(branch, 4, { ...moved, type: 'StockTransferCancelled', data: { transfer } })
    }

    const held = { subject: skuOf(place, 2) }
    const hold = { branch, reservation: 'R-1' }
    send(branch, 2, { ...held, type: 'StockReservationRequested', data: { ...hold, quantity: 4 } })
    if (random() < 0.7)
      send(branch, 3, { ...held, type: 'StockReservationCommitted', data: { ...hold, quantity: 3 } })

    const subject = `WEB-${place / 6 + 1}`
    const stuck = subject === chain.stuckOrder
    const lines = [3, 4, 3].map((shelf) => ({ sku: skuOf(place, shelf), quantity: 1 + below(3) }))
    const short = !stuck && random() < 0.1
    if (short) lines.push({ sku: 'SOLD-OUT', quantity: 1 })
    const order = (round: number, aggregateversion: number, type: string, data = {}) =>
      send(undefined, round, { subject, aggregateversion, type, data }, true)
    order(1, 1, 'OrderCreated', { branch, lines })
    if (!stuck) order(2, 2, 'OrderPaid')
    if (stuck || random() < 0.8) order(3, 3, short || random() < 0.2 ? 'OrderCancelled' : 'OrderFulfilled')
  }

  // Every branch's customers want the warehouse's few units at once.
  const hot = { subject: HOT_SKU, type: 'StockAdjustmentRequested' }
  send(undefined, 0, { ...hot, data: { branch: 'WAREHOUSE', delta: HOT_UNITS } })
  for (let buyer = 0; buyer < HOT_UNITS + 4 * size; buyer++)
    send(undefined, 2, { ...hot, data: { branch: 'WAREHOUSE', delta: -1 } })
  for (let number = 0; number < SKUS; number++)
    send(undefined, 0, { subject: skuNamed(number), type: 'ProductUpdated', data: productOf(number) })
  return chain
}
