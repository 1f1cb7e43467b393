// What the day should come to, from its events alone. It shares no code with the stock service.

import type { ChainEvent } from './chain.js'

export interface Tally {
  /** By `SKU BRANCH`. */
  levels: Map<string, { onHand: number; reserved: number; inTransit: number }>
  /** By id, as `status stock`. */
  orders: Map<string, string>
}

type Line = { sku: string; quantity: number }

export function tallyOf(events: readonly ChainEvent[]): Tally {
  const tally: Tally = { levels: new Map(), orders: new Map() }
  const level = (sku: string, branch: unknown) => {
    const found = tally.levels.get(`${sku} ${branch}`) ?? { onHand: 0, reserved: 0, inTransit: 0 }
    tally.levels.set(`${sku} ${branch}`, found)
    return found
  }
  const ofType = (type: string) => events.filter((event) => event.type === type)

  // Counts and sales in the order in which they happened. A count includes the sales of its very instant.
  const dated = [...ofType('StockMovementRecorded'), ...ofType('StockCounted')]
  for (const { subject, data } of dated.sort((a, b) => Date.parse(a.time) - Date.parse(b.time))) {
    const own = level(subject, data.branch)
    own.onHand = 'delta' in data ? own.onHand + Number(data.delta) : Number(data.quantity)
  }

  // The rest is of SKUs that are counted only as the day opens.
  for (const { subject, data } of ofType('StockAdjustmentRequested')) {
    const own = level(subject, data.branch)
    own.onHand = Math.max(0, own.onHand + Number(data.delta))
  }

  const sequel = (type: string, nameOf: (event: ChainEvent) => unknown) =>
    new Map(ofType(type).map((event) => [nameOf(event), event.data]))
  const receipts = sequel('StockTransferReceived', ({ data }) => data.transfer)
  const recalls = sequel('StockTransferCancelled', ({ data }) => data.transfer)
  for (const { subject, data } of ofType('StockTransferRequested')) {
    const { quantity = 0, damaged = 0 } = receipts.get(data.transfer) ?? {}
    const missing = Number(data.quantity) - Number(quantity) - Number(damaged)
    level(subject, data.from).onHand -= Number(data.quantity)
    level(subject, data.to).onHand += Number(quantity)
    if (recalls.has(data.transfer)) level(subject, data.from).onHand += missing
    else level(subject, data.to).inTransit += missing
  }

  const commits = sequel('StockReservationCommitted', ({ data }) => data.branch)
  for (const { subject, data } of ofType('StockReservationRequested')) {
    const commit = commits.get(data.branch)
    if (commit) level(subject, data.branch).onHand -= Number(commit.quantity)
    else level(subject, data.branch).reserved += Number(data.quantity)
  }

  const [paid, fulfilled, cancelled] = ['OrderPaid', 'OrderFulfilled', 'OrderCancelled'].map((type) =>
    sequel(type, ({ subject }) => subject),
  )
  for (const { subject: id, data } of ofType('OrderCreated')) {
    const lines = data.lines as Line[]
    const stocked = lines.every(({ sku }) => tally.levels.has(`${sku} ${data.branch}`))
    // Without version 2, version 3 waits.
    let outcome = `${paid?.has(id) ? 'paid' : 'created'} ${stocked ? 'reserved' : 'short'}`
    if (paid?.has(id) && fulfilled?.has(id)) outcome = 'fulfilled shipped'
    if (paid?.has(id) && cancelled?.has(id)) outcome = 'cancelled released'
    tally.orders.set(id, outcome)
    for (const { sku, quantity } of lines) {
      if (outcome.endsWith('shipped')) level(sku, data.branch).onHand -= quantity
      if (outcome.endsWith('reserved')) level(sku, data.branch).reserved += quantity
    }
  }
  return tally
}
