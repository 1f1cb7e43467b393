import type { CloudEvent, EventIdentity, EventResult } from 'evenkeel'
import type { OverlapAnswer, OverlapRequest, RowsAnswer, RowsRequest } from './routes.js'

/** What an import needs of the stock service, wherever that runs. */
export interface StockService {
  /** Resolves once all that was acknowledged so far is settled. */
  catchUp(): Promise<void>
  isStored(event: EventIdentity): Promise<boolean>
  checkRows(request: RowsRequest): Promise<RowsAnswer>
  checkOverlap(request: OverlapRequest): Promise<OverlapAnswer>
  /** Resolves once every one of the events is settled. */
  settle(events: readonly CloudEvent[]): Promise<EventResult[]>
}

/** Even with the longest codes, this many rows stay within a request's limit. */
const BATCH_ROWS = 2000
const IN_FLIGHT = 3

/** Calls `work` for batch after batch of the items, a few at once. It reads no further ahead than that. */
export async function inBatches<T>(items: Iterable<T>, work: (batch: T[]) => Promise<void>): Promise<void> {
  const batches = (function* () {
    let batch: T[] = []
    for (const item of items) {
      if (batch.push(item) < BATCH_ROWS) continue
      yield batch
      batch = []
    }
    if (batch.length > 0) yield batch
  })()
  // The loops share one generator. When one of them throws, that closes it and so ends the others.
  const loops = Array.from({ length: IN_FLIGHT }, async () => {
    for (const batch of batches) await work(batch)
  })
  await Promise.allSettled(loops)
  await Promise.all(loops)
}
