import type { EventOf } from 'evenkeel'
import type { Notice } from '../notices.js'
import type { products } from '../products/stream.js'
import { formatQuantity, type Quantity } from '../quantity.js'
import type { Fall } from './ledger.js'
import type { StockEvent } from './stream.js'

export type ProductEvent = EventOf<typeof products>

export interface Crossing extends Notice {
  event: StockEvent
}

/**
 * The falls that take a level to its SKU's reorder level, or below zero. A level must rise again before it
 * can cross again. `falls` are in the order of `events`, among which a product's update counts from its place.
 */
export function findCrossings(
  events: readonly (StockEvent | ProductEvent)[],
  falls: readonly Fall[],
  stored: ReadonlyMap<string, Quantity>,
): Crossing[] {
  const reorderLevels = new Map<string, Quantity | null | undefined>(stored)
  const crossings: Crossing[] = []
  let next = 0
  for (const event of events) {
    if (event.type === 'ProductUpdated') reorderLevels.set(event.key, event.data.reorderLevel)
    if (falls[next]?.event !== event) continue
    const fall = falls[next++] as Fall
    const reorderLevel = reorderLevels.get(event.key)
    if (reorderLevel != null && fall.from > reorderLevel && fall.to <= reorderLevel)
      crossings.push(crossing('stock.low', fall, { reorderLevel: formatQuantity(reorderLevel) }))
    if (fall.from >= 0n && fall.to < 0n) crossings.push(crossing('stock.negative', fall))
  }
  return crossings
}

function crossing(type: string, { event, branch, to }: Fall, more: object = {}): Crossing {
  const { key: sku, source, id } = event
  return {
    event,
    type,
    businessKey: `${type} ${JSON.stringify([source, id])}`,
    data: { sku, branch, onHand: formatQuantity(to), ...more, event: { source, id } },
  }
}
