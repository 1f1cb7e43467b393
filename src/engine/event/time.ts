const RFC_3339 =
  /^\d{4}-(?:0[1-9]|1[0-2])-\d\d[Tt ](?:[01]\d|2[0-3]):[0-5]\d:(?:[0-5]\d|60)(?:\.\d+)?(?:[Zz]|[+-](?:[01]\d|2[0-3]):[0-5]\d)$/
const FRACTION_AT = '2026-03-04T09:30:00.'.length
const DAY_MS = 86_400_000
/** The calendar repeats after 400 years. `Date.UTC` would take the years 0 to 99 for 1900 to 1999. */
const CYCLE = { years: 400, ms: 146_097 * DAY_MS }

/**
 * Microseconds since 1970 of an RFC 3339 time, or undefined if it is none. `Date.parse` would
 * drop the microseconds, take 30 February, and read a time without an offset as local.
 */
export function parseTime(text: string): number | undefined {
  // This runs for every event. Each part has its fixed place, so none need be cut out.
  if (!RFC_3339.test(text)) return undefined
  const [year, month, day] = [digitsAt(text, 0, 4) + CYCLE.years, digitsAt(text, 5, 2), digitsAt(text, 8, 2)]
  const midnightMs = Date.UTC(year, month - 1, day)
  if (day === 0 || (day > 28 && midnightMs >= Date.UTC(year, month))) return undefined

  const inUtc = text.endsWith('Z') || text.endsWith('z')
  const zoneAt = text.length - (inUtc ? 'Z' : '+00:00').length
  const offset = inUtc ? 0 : digitsAt(text, zoneAt + 1, 2) * 60 + digitsAt(text, zoneAt + 4, 2)
  const minutes =
    digitsAt(text, 11, 2) * 60 + digitsAt(text, 14, 2) + (text[zoneAt] === '-' ? offset : -offset)
  const places = Math.max(0, Math.min(zoneAt - FRACTION_AT, 6))
  const fraction = digitsAt(text, FRACTION_AT, places) * 10 ** (6 - places)
  return (midnightMs - CYCLE.ms + (minutes * 60 + digitsAt(text, 17, 2)) * 1000) * 1000 + fraction
}

function digitsAt(text: string, start: number, count: number): number {
  let number = 0
  for (let at = start; at < start + count; at++) number = number * 10 + text.charCodeAt(at) - 48
  return number
}

/** The RFC 3339 form, in UTC, of microseconds since 1970. */
export function formatTime(micros: number): string {
  const rest = ((micros % 1000) + 1000) % 1000
  const text = new Date(Math.round((micros - rest) / 1000)).toISOString()
  return rest === 0 ? text : `${text.slice(0, -1)}${String(rest).padStart(3, '0')}Z`
}
