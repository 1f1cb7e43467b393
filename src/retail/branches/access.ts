// What a branch's key may send.

import { type Engine, EvenkeelError, quote, type ValidEvent } from 'evenkeel'
import { type Access, forbiddenEvent } from 'evenkeel/server'
import { normalizeCode } from '../code.js'
import { imports } from '../import/ledger/stream.js'
import { readBranches } from '../orders/book.js'
import { ordersConsumer } from '../orders/consumer.js'
import { orders } from '../orders/stream.js'
import { stock } from '../stock/stream.js'
import { branchOfSource } from './source.js'

export const branchAccess: Access = {
  normalizeScope: normalizeCode,
  scopeOfSource: branchOfSource,
  async checkEvents(events, { scope }, engine) {
    if (scope === undefined) return noteOwners(events, engine)
    for (const event of events) checkBranch(events, event, scope)
    await checkOrders(events, scope, engine)
  },
}

/** The rules for transfers judge a receipt or a cancellation, which names no branch. */
function checkBranch(events: readonly ValidEvent[], event: ValidEvent, own: string): void {
  if (![stock, orders, imports].some(({ name }) => name === event.stream))
    throw forbiddenEvent(events, event, 'type', `${quote(event.type)} is not for a branch's key to send`)
  const field = event.type === 'StockTransferRequested' ? 'from' : 'branch'
  const named = (event.data as { from?: string; branch?: string | null })[field]
  if (named !== undefined && named !== own)
    throw forbiddenEvent(
      events,
      event,
      `data.${field}`,
      `is ${quote(named)}, and this key is for ${quote(own)}`,
    )
}

/** An order is its branch's from the moment that it is sent. One that is unknown might yet be another's. */
async function checkOrders(events: readonly ValidEvent[], own: string, engine: Engine): Promise<void> {
  const steps = events.filter(({ stream }) => stream === orders.name)
  if (steps.length === 0) return
  function demand(owners: ReadonlyMap<string, string>): void {
    const foreign = steps.find(({ key }) => owners.get(key) !== own)
    if (!foreign) return
    const problem = creates(foreign)
      ? 'is an order id that is taken; choose another'
      : `is not an order of ${quote(own)}; if it is a new one, send its OrderCreated first, as version 1`
    throw forbiddenEvent(events, foreign, 'subject', `${quote(foreign.key)} ${problem}`)
  }

  const ids = steps.map(({ key }) => key)
  // Those that came through Kafka or the library are known only once they have applied.
  const known = new Map([
    ...(await engine.owners.find(orders, ids)),
    ...(await engine.read(ordersConsumer, (sql) => readBranches(sql, ids))),
  ])
  const claims = new Map([...createdIn(events)].filter(([id]) => !known.has(id)))
  demand(new Map([...known, ...claims]))
  if (claims.size > 0) demand(new Map([...known, ...(await engine.owners.claim(orders, claims))]))
}

async function noteOwners(events: readonly ValidEvent[], engine: Engine): Promise<void> {
  const claims = createdIn(events)
  if (claims.size === 0) return
  await engine.owners.claim(orders, claims).catch((error: unknown) => {
    // Kafka takes the admin's events while the database is down, and no key can be used then.
    if (!(error instanceof EvenkeelError && error.code === 'database-unavailable')) throw error
  })
}

/** The branch of each order that these events create. Of two with one id, the first counts. */
function createdIn(events: readonly ValidEvent[]): Map<string, string> {
  const created = events.filter(creates).reverse()
  return new Map(created.map(({ key, data }) => [key, (data as { branch: string }).branch]))
}

/** At any later version it would only wait, for an order that may turn out to be another's. */
function creates({ type, version }: ValidEvent): boolean {
  return type === 'OrderCreated' && version === 1
}
