// Days as a zone has them: from 23 to 25 hours long, and not always starting at midnight.

import { quote } from 'evenkeel'
import { Temporal } from 'temporal-polyfill/full'
import { z } from 'zod'
import { checkedBy } from './checked.js'

export type Day = Temporal.PlainDate

export function looksLikeDay(text: string): boolean {
  return /^\d{4}-\d\d-\d\d$/.test(text)
}

export function parseDay(text: string): Day {
  try {
    if (looksLikeDay(text)) return Temporal.PlainDate.from(text)
  } catch {}
  throw new RangeError(`${quote(text)} is not a date, such as 2026-03-04`)
}

export function today(zone: string): Day {
  return Temporal.Now.plainDateISO(zone)
}

/** In microseconds since 1970. */
export function startOf(day: Day, zone: string): number {
  return day.toZonedDateTime(zone).epochMilliseconds * 1000
}

/** Its last microsecond. */
export function endOf(day: Day, zone: string): number {
  return startOf(day.add({ days: 1 }), zone) - 1
}

export const day = z.string().transform(checkedBy(parseDay))

export function parseZone(name: string): string {
  try {
    return Temporal.Now.zonedDateTimeISO(name).timeZoneId
  } catch {
    throw new RangeError(`${quote(name)} is not a time zone; expected an IANA name, such as Europe/London`)
  }
}

export const zone = z.string('is required, such as Europe/London').transform(checkedBy(parseZone))
