import { parseTime, quote } from 'evenkeel'
import { z } from 'zod'
import { checkedBy } from './checked.js'
import { looksLikeDay, parseDay } from './days.js'

function parseInstant(text: string, alternative = ''): number {
  // In a query string, a plus that was not encoded arrives as a space.
  const micros = parseTime(text.replace(/ (?=\d\d:\d\d$)/, '+'))
  if (micros !== undefined) return micros
  throw new RangeError(
    `${quote(text)} is not a time with an offset, such as 2026-03-04T09:30:00Z${alternative}`,
  )
}

/** An RFC 3339 time in a request, as microseconds since 1970. */
export const instant = z.string().transform(checkedBy(parseInstant))

export const instantOrDay = z
  .string()
  .transform(checkedBy((text) => (looksLikeDay(text) ? parseDay(text) : parseInstant(text, ', nor a date'))))

/** A date in a page's cursor. */
export const storedMicros = z.number().min(-7e16).max(7e16).refine(Number.isInteger)
