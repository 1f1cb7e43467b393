// Where an entry stands in time. All times are microseconds since 1970.

import { importIdOf, type StockEvent } from './stream.js'

export const CLOCK_TOLERANCE = 60e6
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
