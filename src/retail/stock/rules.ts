import type { Event } from 'evenkeel'
import { Corrections, type KnownEntry, type Movement } from './corrections/rules.js'
import { asReported, atIngestion, hasWrongClock } from './dating.js'
import { type Hold, Holds } from './holds/rules.js'
import { Ledger, type StoredLevels } from './ledger.js'
import type { StockEvent, StockEventOf } from './stream.js'
import { type Transfer, Transfers } from './transfers/rules.js'

/** All that is stored about a batch's events before it. */
export interface Book extends StoredLevels {
  known: readonly KnownEntry[]
  holds: readonly Hold[]
  transfers: readonly Transfer[]
}

export interface Decision {
  refusals: ReadonlyMap<Event, string>
  ledger: Ledger
  corrections: Corrections
  holds: Holds
  transfers: Transfers
}

/** Decides a batch. Each rule either changes what it must, or changes nothing and says why it refuses. */
export function decide(events: readonly StockEvent[], book: Book): Decision {
  const ledger: Ledger = new Ledger(book, (entry, level) => corrections.cancelledBy(entry, level))
  const corrections = new Corrections(book.known, ledger)
  const refusals = new Map<Event, string>()
  const holds = new Holds(book.holds, ledger)
  const transfers = new Transfers(book.transfers, ledger)
  const decision = { refusals, ledger, corrections, holds, transfers }
  for (const event of events) {
    const refusal = event.recorded?.status === 'refused' ? event.recorded.reason : apply(event, decision)
    if (refusal) refusals.set(event, refusal)
  }
  return decision
}

function apply(event: StockEvent, { ledger, corrections, holds, transfers }: Decision): string | undefined {
  switch (event.type) {
    case 'StockAdjustmentRequested':
    case 'StockMovementRecorded':
      return move(event, ledger, corrections)
    case 'StockCounted':
      return count(event, ledger)
    case 'StockEntryVoided':
      return corrections.void(event)
    case 'StockReservationRequested':
    case 'OrderLineRequested':
      return holds.place(event)
    case 'StockReservationCommitted':
      return holds.commit(event)
    case 'StockReservationReleased':
      return holds.release(event)
    case 'StockReservationExpired':
      return holds.expire(event)
    case 'OrderLineReleased':
    case 'OrderLineShipped':
      return holds.finishLine(event)
    case 'StockTransferRequested':
      return transfers.dispatch(event)
    case 'StockTransferReceived':
      return transfers.receive(event)
    case 'StockTransferCancelled':
      return transfers.cancel(event)
  }
}

function move(event: Movement, ledger: Ledger, corrections: Corrections): string | undefined {
  const { branch, delta: quantity, reason } = event.data
  const asks = event.type === 'StockAdjustmentRequested'
  const short = asks && quantity < 0n && !ledger.grants(event, branch, -quantity)
  // If a file has brought the sale, the stock is gone for this very request.
  if (short && !corrections.cameInFile(event)) return 'insufficient-stock'
  if (corrections.cameLive(event)) return undefined
  const kind = asks ? 'adjustment' : 'movement'
  ledger.post({ event, branch, kind, quantity, reason }, asks ? atIngestion : asReported)
  return undefined
}

function count(event: StockEventOf<'StockCounted'>, ledger: Ledger): string | undefined {
  if (!event.recorded && hasWrongClock(event)) return 'future-count'
  ledger.post({ event, kind: 'count', ...event.data }, () => ({ datedAt: event.micros.occurred, phase: 1 }))
  return undefined
}
