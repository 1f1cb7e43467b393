import { formatTime } from 'evenkeel'

const YEAR_ONE = Date.parse('0001-01-01T00:00:00Z') * 1000

/** A date that was never set, with an offset, can fall before the year 1, where PostgreSQL and RFC 3339 read no such text. */
export function occurredAt(micros: number): string {
  return formatTime(Math.max(micros, YEAR_ONE))
}
