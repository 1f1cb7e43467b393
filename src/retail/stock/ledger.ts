import type { Quantity } from '../quantity.js'
import type { Dating } from './dating.js'
import type { StockEvent } from './stream.js'

export interface Level {
  readonly sku: string
  readonly branch: string
  onHand: Quantity
  reserved: Quantity
  /** On its way to this branch. */
  inTransit: Quantity
  /** The date of the latest count, or -Infinity. */
  countedAt: number
  entryCount: number
}

/** The type of event that makes each kind of entry. */
export const ENTRY_KINDS = {
  adjustment: 'StockAdjustmentRequested',
  movement: 'StockMovementRecorded',
  count: 'StockCounted',
  commit: 'StockReservationCommitted',
  shipment: 'OrderLineShipped',
  dispatch: 'StockTransferRequested',
  receipt: 'StockTransferReceived',
  recall: 'StockTransferCancelled',
} as const satisfies Record<string, StockEvent['type']>

export interface Entry extends Dating {
  readonly event: StockEvent
  readonly branch: string
  readonly kind: keyof typeof ENTRY_KINDS
  /** A movement's delta, or what a count found. */
  readonly quantity: Quantity
  readonly reason?: string | null
  /** Its order of arrival within its level, from 1. */
  readonly number: number
}

/** An entry that lowered its level's on hand. */
export interface Fall extends Pick<Entry, 'event' | 'branch'> {
  readonly from: Quantity
  readonly to: Quantity
}

/** What is stored about a batch's levels before it. */
export interface StoredLevels {
  /** By `levelId`. A level that has no row yet is missing. */
  levels: ReadonlyMap<string, Readonly<Level>>
  /** For each count that may become its level's latest: the sum of the stored movements dated after it. */
  movedAfter: ReadonlyMap<StockEvent, Quantity>
}

export function levelId(sku: string, branch: string): string {
  return `${sku}\n${branch}`
}

/** The levels as a batch leaves them. On hand is the latest count by date, plus every movement that comes after it. */
export class Ledger {
  readonly entries: Entry[] = []
  readonly falls: Fall[] = []
  readonly #stored: StoredLevels
  readonly #changed = new Map<string, { level: Level; sinceCount: Entry[] }>()

  constructor(stored: StoredLevels) {
    this.#stored = stored
  }

  get changedLevels(): Level[] {
    return [...this.#changed.values()].map(({ level }) => level)
  }

  /** A level, to be changed. */
  open(sku: string, branch: string): Level {
    return this.#stateOf(sku, branch).level
  }

  /** Whether this much may be granted. In a replay the answer that was given stands, since the till acted on it. */
  grants({ key, recorded }: StockEvent, branch: string, wanted: Quantity): boolean {
    const id = levelId(key, branch)
    const level = this.#changed.get(id)?.level ?? this.#stored.levels.get(id)
    return recorded !== undefined || wanted <= (level ? level.onHand - level.reserved : 0n)
  }

  /** Adds an entry, dated by a rule that knows the level's latest count, and returns its date. */
  post(
    { event, branch, kind, quantity, reason }: Omit<Entry, keyof Dating | 'number'>,
    date: (event: StockEvent, countedAt: number) => Dating,
  ): number {
    const state = this.#stateOf(event.key, branch)
    const { level } = state
    const { datedAt, phase, flag } = date(event, level.countedAt)
    const entry = { event, branch, kind, quantity, reason, datedAt, phase, flag, number: ++level.entryCount }
    this.entries.push(entry)
    // It arrives after the latest count, so at the same instant only its phase can put it before.
    if (datedAt < level.countedAt || (datedAt === level.countedAt && phase === 0)) return datedAt

    const from = level.onHand
    if (kind === 'count') {
      state.sinceCount = state.sinceCount.filter((later) => later.datedAt > datedAt)
      const stored = this.#stored.movedAfter.get(event) ?? 0n
      level.onHand = state.sinceCount.reduce((sum, later) => sum + later.quantity, quantity + stored)
      level.countedAt = datedAt
    } else {
      state.sinceCount.push(entry)
      level.onHand += quantity
    }
    if (level.onHand < from) this.falls.push({ event, branch, from, to: level.onHand })
    return datedAt
  }

  #stateOf(sku: string, branch: string): { level: Level; sinceCount: Entry[] } {
    const id = levelId(sku, branch)
    let state = this.#changed.get(id)
    if (!state) {
      state = { level: { ...(this.#stored.levels.get(id) ?? emptyLevel(sku, branch)) }, sinceCount: [] }
      this.#changed.set(id, state)
    }
    return state
  }
}

function emptyLevel(sku: string, branch: string): Level {
  const countedAt = Number.NEGATIVE_INFINITY
  return { sku, branch, onHand: 0n, reserved: 0n, inTransit: 0n, countedAt, entryCount: 0 }
}
