// Where an entry stands in time. All times are microseconds since 1970.

import { CLOCK_TOLERANCE, importIdOf } from './file-rows.js'
import type { StockEvent } from './stream.js'

const LATE_AFTER = 7 * 24 * 3600e6

export type Flag = 'late' | 'wrong-clock'

export interface Dating {
  readonly datedAt: number
  /**
   * Orders the entries of one instant. A movement dated by its sender (0) comes before every count,
   * which therefore includes it. Counts, and movements dated at ingestion (1), keep their order of arrival.
   */
  readonly phase: 0 | 1
  readonly flag?: Flag
}

export interface Place extends Omit<Dating, 'flag'> {
  /** Its order of arrival within its level, from 1. */
  readonly number: number
}

export function comesAfter(a: Place, b: Place): boolean {
  return a.datedAt === b.datedAt ? (a.phase - b.phase || a.number - b.number) > 0 : a.datedAt > b.datedAt
}

/** For what happens by being granted. It comes after the counts already applied, whatever two clocks say. */
export function atIngestion({ micros }: StockEvent, countedAt: number): Dating {
  return { datedAt: Math.max(micros.ingested, countedAt), phase: 1 }
}

/** For what has happened already: at the sender's time, unless that is missing or ahead of ingestion. */
export function asReported(event: StockEvent, countedAt: number): Dating {
  const { ingested, claimed = Number.POSITIVE_INFINITY } = event.micros
  if (claimed > ingested)
    return { ...atIngestion(event, countedAt), flag: hasWrongClock(event) ? 'wrong-clock' : undefined }
  const late = ingested - claimed > LATE_AFTER && importIdOf(event) === undefined
  return { datedAt: claimed, phase: 0, flag: late ? 'late' : undefined }
}

export function hasWrongClock({ micros: { ingested, claimed = ingested } }: StockEvent): boolean {
  return claimed - ingested > CLOCK_TOLERANCE
}
