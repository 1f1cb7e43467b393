// The ledger's rules. All times are microseconds since 1970.

import type { Event } from 'evenkeel'
import type { Quantity } from '../quantity.js'
import type { StockEvent } from './stream.js'

export const CLOCK_TOLERANCE = 60e6
const LATE_AFTER = 7 * 24 * 3600e6

export interface Level {
  readonly sku: string
  readonly branch: string
  onHand: Quantity
  /** The date of the latest count, or -Infinity. */
  countedAt: number
  entryCount: number
}

export interface Entry {
  readonly event: StockEvent
  readonly kind: 'adjustment' | 'movement' | 'count'
  readonly quantity: Quantity
  readonly datedAt: number
  /**
   * Orders the entries of one instant. A movement dated by its sender (0) comes before every count,
   * which therefore includes it. Counts, and movements dated at ingestion (1), keep their order of arrival.
   */
  readonly phase: 0 | 1
  readonly number: number
  readonly flag?: 'late' | 'wrong-clock'
}

/** An event that lowered its level's on hand. */
export interface Fall {
  readonly event: StockEvent
  readonly from: Quantity
  readonly to: Quantity
}

/** What is stored about a batch's levels before it. */
export interface Book {
  /** By `levelId`. A level that has no entry yet is missing. */
  levels: ReadonlyMap<string, Readonly<Level>>
  /** For each count that may become its level's latest: the sum of the stored movements dated after it. */
  movedAfter: ReadonlyMap<StockEvent, Quantity>
}

export interface Decision {
  refusals: ReadonlyMap<Event, string>
  entries: Entry[]
  falls: Fall[]
  /** The levels that changed. */
  levels: Level[]
}

export function levelId(sku: string, branch: string): string {
  return `${sku}\n${branch}`
}

/** Decides a batch. On hand is the latest count by date, plus every movement that comes after it. */
export function decide(events: readonly StockEvent[], book: Book): Decision {
  const refusals = new Map<StockEvent, string>()
  const falls: Fall[] = []
  const entries: Entry[] = []
  const changed = new Map<string, { level: Level; sinceCount: Entry[] }>()

  for (const event of events) {
    const id = levelId(event.key, event.data.branch)
    const state = changed.get(id) ?? {
      level: { ...(book.levels.get(id) ?? emptyLevel(event)) },
      sinceCount: [],
    }
    const { level } = state
    const entry = entryFor(event, level)
    if (typeof entry === 'string') {
      refusals.set(event, entry)
      continue
    }
    entries.push(entry)
    changed.set(id, state)
    level.entryCount = entry.number
    if (isBeforeLatestCount(entry, level)) continue

    const from = level.onHand
    if (entry.kind === 'count') {
      state.sinceCount = state.sinceCount.filter(({ datedAt }) => datedAt > entry.datedAt)
      const stored = book.movedAfter.get(event) ?? 0n
      level.onHand = state.sinceCount.reduce((sum, { quantity }) => sum + quantity, entry.quantity + stored)
      level.countedAt = entry.datedAt
    } else {
      state.sinceCount.push(entry)
      level.onHand += entry.quantity
    }
    if (level.onHand < from) falls.push({ event, from, to: level.onHand })
  }
  return { refusals, entries, falls, levels: [...changed.values()].map(({ level }) => level) }
}

function emptyLevel({ key, data }: StockEvent): Level {
  return { sku: key, branch: data.branch, onHand: 0n, countedAt: Number.NEGATIVE_INFINITY, entryCount: 0 }
}

/** A new entry arrives after the latest count, so at the same instant only its phase can put it before. */
function isBeforeLatestCount({ datedAt, phase }: Entry, { countedAt }: Level): boolean {
  return datedAt < countedAt || (datedAt === countedAt && phase === 0)
}

/** Dates an event, or says why it is refused. In a replay the answer that was given stands, since the till acted on it. */
function entryFor(event: StockEvent, level: Level): Entry | string {
  const { recorded } = event
  if (recorded?.status === 'refused') return recorded.reason
  const { occurred, ingested, claimed = ingested } = event.micros
  const ahead = claimed - ingested
  const number = level.entryCount + 1
  // What is dated at ingestion comes after the counts already applied, whatever two clocks say.
  const atIngestion = Math.max(ingested, level.countedAt)

  switch (event.type) {
    case 'StockAdjustmentRequested': {
      const quantity = event.data.delta
      if (!recorded && quantity < 0n && level.onHand + quantity < 0n) return 'insufficient-stock'
      return { event, kind: 'adjustment', quantity, datedAt: atIngestion, phase: 1, number }
    }
    case 'StockMovementRecorded': {
      const quantity = event.data.delta
      if (ahead > 0) {
        const flag = ahead > CLOCK_TOLERANCE ? 'wrong-clock' : undefined
        return { event, kind: 'movement', quantity, datedAt: atIngestion, phase: 1, number, flag }
      }
      const flag = -ahead > LATE_AFTER && importIdOf(event) === undefined ? 'late' : undefined
      return { event, kind: 'movement', quantity, datedAt: occurred, phase: 0, number, flag }
    }
    case 'StockCounted':
      if (!recorded && ahead > CLOCK_TOLERANCE) return 'future-count'
      return { event, kind: 'count', quantity: event.data.quantity, datedAt: occurred, phase: 1, number }
  }
}

/** A row of a file carries its import's id. An event without one is live. */
export function importIdOf({ attributes: { importid } }: StockEvent): string | undefined {
  return typeof importid === 'string' ? importid : undefined
}
