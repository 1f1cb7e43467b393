import type { CloudEvent, EventResult } from 'evenkeel'
import type { Answer, Check, Question } from './ledger/checks.js'
import type { ImportRecord } from './ledger/records.js'

/** What an import needs of the stock service, wherever that runs. */
export interface StockService {
  /** Resolves once all that was acknowledged so far is settled. */
  catchUp(): Promise<void>
  ask<Name extends Check>(check: Name, question: Question<Name>): Promise<Answer<Name>>
  /** Every item of one of the API's lists. */
  list<Item>(path: string, query: Record<string, string | undefined>): AsyncIterable<Item>
  /** Resolves once every one of the events is settled. */
  settle(events: readonly CloudEvent[]): Promise<EventResult[]>
}

/** An id has one, unless keys of different branches have used it. */
export function findImports(
  query: { id?: string; relyingOn?: string },
  service: StockService,
): Promise<ImportRecord[]> {
  return collect(service.list<ImportRecord>('imports', query))
}

/** `Array.fromAsync`, which Node 20 lacks. */
export async function collect<Item>(items: AsyncIterable<Item>): Promise<Item[]> {
  const list: Item[] = []
  for await (const item of items) list.push(item)
  return list
}

export async function stateOf(
  { id, branch }: Pick<ImportRecord, 'id' | 'branch'>,
  service: StockService,
): Promise<ImportRecord['state'] | undefined> {
  return (await findImports({ id }, service)).find((record) => record.branch === branch)?.state
}

/** Even with the longest codes, this many rows stay within a request's limit. */
const BATCH_ROWS = 2000
const IN_FLIGHT = 3

/** Calls `work` for batch after batch of the items, a few at once. It reads no further ahead than that. */
export async function inBatches<T>(
  items: Iterable<T> | AsyncIterable<T>,
  work: (batch: T[]) => Promise<void>,
): Promise<void> {
  const batches = (async function* () {
    let batch: T[] = []
    for await (const item of items) {
      if (batch.push(item) < BATCH_ROWS) continue
      yield batch
      batch = []
    }
    if (batch.length > 0) yield batch
  })()
  // The loops share one generator. When one of them throws, that closes it and so ends the others.
  const loops = Array.from({ length: IN_FLIGHT }, async () => {
    for await (const batch of batches) await work(batch)
  })
  await Promise.allSettled(loops)
  await Promise.all(loops)
}
