// Every unit of a transfer is in transit, received, damaged or returned. All times are microseconds since 1970.

import { SCOPE_ATTRIBUTE } from 'evenkeel/server'
import type { Quantity } from '../../quantity.js'
import { asReported, atIngestion } from '../dating.js'
import type { Ledger } from '../ledger.js'
import type { StockEvent, StockEventOf } from '../stream.js'

export type TransferEvent = StockEventOf<`StockTransfer${string}`>

export interface TransferName {
  readonly sku: string
  readonly id: string
}

export interface Transfer extends TransferName {
  readonly from: string
  readonly to: string
  readonly quantity: Quantity
  readonly received: Quantity
  readonly damaged: Quantity
  readonly returned: Quantity
  readonly sentAt: number
  readonly steps: number
}

/** A change of what is in transit, with the transfer as it left it. */
export interface TransitStep {
  readonly event: TransferEvent
  readonly transfer: Transfer
  readonly delta: Quantity
  readonly datedAt: number
}

export function isTransferEvent(event: StockEvent): event is TransferEvent {
  return 'transfer' in event.data
}

export function transferNameOf({ key, data }: TransferEvent): TransferName {
  return { sku: key, id: data.transfer }
}

function inTransit({ quantity, received, damaged, returned }: Transfer): Quantity {
  return quantity - received - damaged - returned
}

export function transferKeyOf({ sku, id }: TransferName): string {
  return `${sku}\n${id}`
}

/** The transfers as a batch leaves them. */
export class Transfers {
  readonly steps: TransitStep[] = []
  readonly #stored: ReadonlyMap<string, Transfer>
  readonly #changed = new Map<string, Transfer>()
  readonly #ledger: Ledger

  constructor(stored: readonly Transfer[], ledger: Ledger) {
    this.#stored = new Map(stored.map((transfer) => [transferKeyOf(transfer), transfer]))
    this.#ledger = ledger
  }

  get changed(): Transfer[] {
    return [...this.#changed.values()]
  }

  dispatch(event: StockEventOf<'StockTransferRequested'>): string | undefined {
    const { from, to, quantity } = event.data
    if (this.#find(event)) return 'transfer-exists'
    if (!this.#ledger.grants(event, from, quantity)) return 'insufficient-stock'
    const sentAt = this.#post(event, from, 'dispatch', -quantity)
    const untouched = { received: 0n, damaged: 0n, returned: 0n, steps: 0 }
    const transfer = { ...transferNameOf(event), from, to, quantity, sentAt, ...untouched }
    return this.#step(event, transfer, quantity, sentAt)
  }

  receive(event: StockEventOf<'StockTransferReceived'>): string | undefined {
    const transfer = this.#findFor(event, 'to')
    if (typeof transfer === 'string') return transfer
    const good = event.data.quantity
    const bad = event.data.damaged ?? 0n
    if (good + bad > inTransit(transfer)) return 'exceeds-transit'
    const at = this.#post(event, transfer.to, 'receipt', good)
    const after = { ...transfer, received: transfer.received + good, damaged: transfer.damaged + bad }
    return this.#step(event, after, -good - bad, at)
  }

  cancel(event: StockEventOf<'StockTransferCancelled'>): string | undefined {
    const transfer = this.#findFor(event, 'from')
    if (typeof transfer === 'string') return transfer
    const returned = inTransit(transfer)
    if (returned === 0n) return undefined
    const at = this.#post(event, transfer.from, 'recall', returned)
    return this.#step(event, { ...transfer, returned }, -returned, at)
  }

  #find(event: TransferEvent): Transfer | undefined {
    const key = transferKeyOf(transferNameOf(event))
    return this.#changed.get(key) ?? this.#stored.get(key)
  }

  /** These events name no branch, and their transfer may be just ahead in the log, so intake cannot judge a branch's key. */
  #findFor(event: TransferEvent, side: 'from' | 'to'): Transfer | string {
    const transfer = this.#find(event)
    if (!transfer) return 'unknown-transfer'
    const sender = event.attributes[SCOPE_ATTRIBUTE] ?? transfer[side]
    if (sender === transfer[side]) return transfer
    return sender === transfer.from || sender === transfer.to ? 'wrong-side' : 'unknown-transfer'
  }

  #post(
    event: TransferEvent,
    branch: string,
    kind: 'dispatch' | 'receipt' | 'recall',
    quantity: Quantity,
  ): number {
    const entry = { event, branch, kind, quantity, reason: `transfer ${event.data.transfer}` }
    return this.#ledger.post(entry, kind === 'receipt' ? asReported : atIngestion)
  }

  #step(event: TransferEvent, after: Transfer, delta: Quantity, at: number): undefined {
    const transfer = { ...after, steps: after.steps + 1 }
    this.#changed.set(transferKeyOf(transfer), transfer)
    this.#ledger.open(transfer.sku, transfer.to).inTransit += delta
    // A receipt may be dated before its request was ingested, and nothing leaves transit before it has entered.
    this.steps.push({ event, transfer, delta, datedAt: Math.max(at, transfer.sentAt) })
  }
}
