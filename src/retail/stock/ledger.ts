import type { EventIdentity } from 'evenkeel'
import type { Quantity } from '../quantity.js'
import { comesAfter, type Dating, type Place } from './dating.js'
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
  /** Those of its entries that are voided, or are voids. */
  voidedCount: number
  /** Whether a file has brought rows that carry live events' ids. */
  hasLiveIds: boolean
  /** Where it is stored, if it is. */
  readonly row: string | undefined
}

/** The type of event that makes each kind of entry. */
export const ENTRY_KINDS = {
  adjustment: 'StockAdjustmentRequested',
  movement: 'StockMovementRecorded',
  count: 'StockCounted',
  void: 'StockEntryVoided',
  commit: 'StockReservationCommitted',
  shipment: 'OrderLineShipped',
  dispatch: 'StockTransferRequested',
  receipt: 'StockTransferReceived',
  recall: 'StockTransferCancelled',
} as const satisfies Record<string, StockEvent['type']>

/** What an entry does to its level, and when. */
export interface Posting extends Place {
  readonly kind: keyof typeof ENTRY_KINDS
  /** A movement's delta, or what a count found. */
  readonly quantity: Quantity
}

export interface Entry extends Posting, Dating {
  readonly event: StockEvent
  readonly branch: string
  readonly reason?: string | null
}

/** An entry that cancels another, or is cancelled by it. */
export interface Voided {
  readonly level: Level
  readonly place: Place
  readonly other: EventIdentity
}

/** An entry that lowered its level's on hand. */
export interface Fall extends Pick<Entry, 'event' | 'branch'> {
  readonly from: Quantity
  readonly to: Quantity
}

/** A count that a level could rest on, with what it found plus the stored movements after it. */
export interface Basis extends Place {
  readonly onHand: Quantity
}

/** What is stored about a batch's levels before it. */
export interface StoredLevels {
  /** By `levelId`. A level that has no row yet is missing. */
  levels: ReadonlyMap<string, Readonly<Level>>
  /** For each count that may become its level's latest: the sum of the stored movements dated after it. */
  movedAfter: ReadonlyMap<StockEvent, Quantity>
  /** For each level whose entries may be voided: its latest counts, one more than can go. */
  bases: ReadonlyMap<string, readonly Basis[]>
}

/** Sees each entry as it is added, and gives the earlier one that it cancels, if any. */
type CancelledBy = (entry: Entry, level: Level) => (Posting & EventIdentity) | undefined

interface State {
  level: Level
  bases: Basis[]
  /** The batch's movements. Voiding one, stored or not, adds its opposite at the same place. */
  moves: Posting[]
}

/** Where a level starts, at 0, before any count. */
export const NO_COUNT: Place = { datedAt: Number.NEGATIVE_INFINITY, phase: 1, number: 0 }

export function levelId(sku: string, branch: string): string {
  return `${sku}\n${branch}`
}

/** The levels as a batch leaves them. On hand is the latest count by date, plus every movement that comes after it. */
export class Ledger {
  readonly entries: Entry[] = []
  readonly voided: Voided[] = []
  readonly falls: Fall[] = []
  readonly #stored: StoredLevels
  readonly #cancelledBy: CancelledBy
  readonly #changed = new Map<string, State>()

  constructor(stored: StoredLevels, cancelledBy: CancelledBy) {
    this.#cancelledBy = cancelledBy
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
    const from = level.onHand
    const { datedAt, phase, flag } = date(event, level.countedAt)
    const entry = { event, branch, kind, quantity, reason, datedAt, phase, flag, number: ++level.entryCount }
    this.entries.push(entry)

    if (kind === 'count') {
      const onHand = quantity + (this.#stored.movedAfter.get(event) ?? 0n)
      const basis = { datedAt, phase, number: entry.number, onHand }
      state.bases.push(basis)
      if (datedAt >= level.countedAt) restOn(basis, state)
    } else {
      state.moves.push(entry)
      // It arrives after the latest count, so at the same instant only its phase can put it before.
      if (datedAt > level.countedAt || (datedAt === level.countedAt && phase === 1)) level.onHand += quantity
    }
    const gone = this.#cancelledBy(entry, level)
    if (gone) {
      takeOut(gone, state)
      this.voided.push({ level, place: gone, other: event })
      if (kind === 'void') this.voided.push({ level, place: entry, other: gone })
      level.voidedCount += kind === 'void' ? 2 : 1
    }
    if (level.onHand < from) this.falls.push({ event, branch, from, to: level.onHand })
    return datedAt
  }

  #stateOf(sku: string, branch: string): State {
    const id = levelId(sku, branch)
    let state = this.#changed.get(id)
    if (!state) {
      const stored = this.#stored.levels.get(id)
      state = {
        level: stored ? { ...stored } : emptyLevel(sku, branch),
        bases: stored ? [...(this.#stored.bases.get(id) ?? [])] : [{ ...NO_COUNT, onHand: 0n }],
        moves: [],
      }
      this.#changed.set(id, state)
    }
    return state
  }
}

function restOn(basis: Basis, { level, moves }: State): void {
  level.countedAt = basis.datedAt
  level.onHand = moves.reduce(
    (sum, move) => (comesAfter(move, basis) ? sum + move.quantity : sum),
    basis.onHand,
  )
}

function takeOut(gone: Posting, state: State): void {
  const latest = () => state.bases.reduce((a, b) => (comesAfter(a, b) ? a : b))
  if (gone.kind === 'count') {
    state.bases = state.bases.filter(({ number }) => number !== gone.number)
    restOn(latest(), state)
  } else {
    state.moves.push({ ...gone, quantity: -gone.quantity })
    if (comesAfter(gone, latest())) state.level.onHand -= gone.quantity
  }
}

function emptyLevel(sku: string, branch: string): Level {
  const countedAt = NO_COUNT.datedAt
  return {
    sku,
    branch,
    onHand: 0n,
    reserved: 0n,
    inTransit: 0n,
    countedAt,
    entryCount: 0,
    voidedCount: 0,
    hasLiveIds: false,
    row: undefined,
  }
}
