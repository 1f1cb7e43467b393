// The events that are about an earlier entry: a void, and the second copy of a sale that came both in a file and live.

import type { EventIdentity } from 'evenkeel'
import { atIngestion } from '../dating.js'
import { areTwins, importIdOf, type LiveName, liveNameOf, type Sale } from '../file-rows.js'
import { type Entry, type Ledger, type Level, levelId, type Posting } from '../ledger.js'
import type { StockEvent, StockEventOf } from '../stream.js'

export type Movement = StockEventOf<'StockAdjustmentRequested' | 'StockMovementRecorded'>

export interface KnownEntry extends Posting, EventIdentity {
  readonly sku: string
  readonly branch: string
  readonly imported: boolean
  readonly live?: LiveName
  voided: boolean
}

export class Corrections {
  readonly #ledger: Ledger
  /** By level and id. A file's row is there under its live id too. */
  readonly #named = new Map<string, KnownEntry[]>()
  /** How many of the batch's own entries are among them. */
  #indexed = 0

  constructor(stored: readonly KnownEntry[], ledger: Ledger) {
    this.#ledger = ledger
    for (const entry of stored) this.#add(entry)
  }

  void(event: StockEventOf<'StockEntryVoided'>): string | undefined {
    const entry = this.#targetOf(event)
    if (!entry) return 'unknown-entry'
    if (entry.kind !== 'movement' && entry.kind !== 'count') return 'not-voidable'
    if (entry.voided) return 'already-voided'
    const { branch, reason } = event.data
    this.#ledger.post({ event, branch, kind: 'void', quantity: 0n, reason }, atIngestion)
    return undefined
  }

  /** Whether this is a file's row whose sale came live, even if it has been voided since. */
  cameLive(event: Movement): boolean {
    const name = liveNameOf(event)
    if (!name) return false
    const row = saleOf(event, event.micros.occurred)
    return this.#find(event.key, row.branch, name.id).some(
      (known) => isLiveMovement(known) && areTwins(name, row, known),
    )
  }

  cameInFile(request: Movement): boolean {
    return this.#rowFor(request, saleOf(request, request.micros.ingested)) !== undefined
  }

  /** A void cancels its target. A live movement cancels the row that stood in for it, so undoing that import leaves the sale. */
  cancelledBy(entry: Entry, level: Level): KnownEntry | undefined {
    const { event, kind } = entry
    if (liveNameOf(event)) level.hasLiveIds = true
    let gone: KnownEntry | undefined
    if (event.type === 'StockEntryVoided') gone = this.#targetOf(event)
    else if (level.hasLiveIds && kind !== 'count') gone = this.#rowFor(event, entry)
    if (gone) gone.voided = true
    return gone
  }

  #targetOf({
    key,
    data: { branch, source, id, datedAt },
  }: StockEventOf<'StockEntryVoided'>): KnownEntry | undefined {
    return this.#find(key, branch, id).find(
      (known) => known.id === id && known.source === source && known.datedAt === (datedAt ?? known.datedAt),
    )
  }

  /** The nearest in time, if several would do. */
  #rowFor(event: StockEvent, { branch, quantity, datedAt }: Sale): KnownEntry | undefined {
    if (importIdOf(event)) return undefined
    const live = { branch, quantity, datedAt, source: event.source, id: event.id }
    const apart = (row: KnownEntry) => Math.abs(row.datedAt - datedAt)
    return this.#find(event.key, branch, event.id)
      .filter((row) => !row.voided && row.live && areTwins(row.live, row, live))
      .sort((a, b) => apart(a) - apart(b) || a.number - b.number)[0]
  }

  /** Most batches never ask, and so index nothing. */
  #find(sku: string, branch: string, id: string): KnownEntry[] {
    const { entries } = this.#ledger
    for (const entry of entries.slice(this.#indexed)) this.#add(toKnown(entry))
    this.#indexed = entries.length
    return this.#named.get(entryName(sku, branch, id)) ?? []
  }

  #add(entry: KnownEntry): void {
    for (const id of new Set([entry.id, entry.live?.id ?? entry.id])) {
      const name = entryName(entry.sku, entry.branch, id)
      if (!this.#named.get(name)?.push(entry)) this.#named.set(name, [entry])
    }
  }
}

export function entryName(sku: string, branch: string, id: string): string {
  return `${levelId(sku, branch)}\n${id}`
}

export function isLiveMovement({ imported, kind }: KnownEntry): boolean {
  return !imported && kind !== 'count' && kind !== 'void'
}

function saleOf({ data }: Movement, datedAt: number): Sale {
  return { branch: data.branch, quantity: data.delta, datedAt }
}

function toKnown({ event, ...entry }: Entry): KnownEntry {
  const { key: sku, source, id } = event
  const imported = importIdOf(event) !== undefined
  return { ...entry, sku, source, id, imported, live: liveNameOf(event), voided: false }
}
