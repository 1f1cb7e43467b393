const RFC_3339 =
  /^(\d{4})-(\d\d)-(\d\d)[Tt ]([01]\d|2[0-3]):([0-5]\d):([0-5]\d|60)(?:\.(\d+))?(?:[Zz]|([+-])([01]\d|2[0-3]):([0-5]\d))$/

/**
 * Microseconds since 1970 of an RFC 3339 time, or undefined if it is none. `Date.parse` would
 * drop the microseconds, take 30 February, and read a time without an offset as local.
 */
export function parseTime(text: string): number | undefined {
  const match = RFC_3339.exec(text)
  if (!match) return undefined
  const [, year, month, day, hour, minute, second, fraction = '', sign, offsetHours, offsetMinutes] = match

  const date = new Date(0)
  const midnightMs = date.setUTCFullYear(Number(year), Number(month) - 1, Number(day))
  if (date.getUTCMonth() !== Number(month) - 1) return undefined

  const offset = sign ? (Number(offsetHours) * 60 + Number(offsetMinutes)) * (sign === '-' ? -1 : 1) : 0
  const seconds = (Number(hour) * 60 + Number(minute) - offset) * 60 + Number(second)
  return (midnightMs + seconds * 1000) * 1000 + Number(fraction.slice(0, 6).padEnd(6, '0'))
}

/** The RFC 3339 form, in UTC, of microseconds since 1970. */
export function formatTime(micros: number): string {
  const rest = ((micros % 1000) + 1000) % 1000
  const text = new Date(Math.round((micros - rest) / 1000)).toISOString()
  return rest === 0 ? text : `${text.slice(0, -1)}${String(rest).padStart(3, '0')}Z`
}
