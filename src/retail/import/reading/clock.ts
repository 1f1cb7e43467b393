// The time of day in a cell, wherever it stands beside the date.

import { quote } from 'evenkeel'

const HALF_DAY = String.raw`[ap]\.? ?m\.?|sa|ch|sáng|chiều|tối|[قب]\.? ?ظ\.?|صبح|عصر|[صم]`
const AFTERNOON = /^(p|ch|t|ب|ع|م)/i
const BEFORE = String.raw`^(?:lúc )?|T|(?<=^\S{8,10})[-_]|,? (?:(?:at|-|lúc|ساعت) )?`
const TIME = String.raw`(?<hour>\d\d?)[:h](?<minute>\d\d)(?::(?<second>\d\d)(?:[.,](?<fraction>\d+))?)?`
const OFFSET = String.raw`(?: ?(?<utc>Z|UTC|GMT))?(?: ?(?<sign>[+-])(?<offsetHours>\d\d|\d(?!\d))(?::?(?<offsetMinutes>\d\d))?)?`
const CLOCK = new RegExp(`(?:${BEFORE})${TIME}(?: ?(?<half>${HALF_DAY})| Uhr)?${OFFSET}(?:$|,? (?:- )?)`, 'i')
/** Like 09:00-10:00, whose end could pass for an offset. */
const RANGE = /(?:^| )(\d\d?):\d\d(?:-| - )(\d\d?):\d\d$/

export interface Clock {
  /** Like `21:30:00`. It may not be a real time. */
  time: string
  /** `Z`, or like `+03:30`. */
  offset?: string
}

/** Takes a plain text apart, or throws a phrase. The date is what is left, and may be empty. */
export function splitClock(text: string): { date: string; clock?: Clock } {
  const [range, from, to] = RANGE.exec(text) ?? []
  if (range === text || Number(to) >= Number(from) || Number(to) === 0)
    throw new RangeError(
      `${quote(text)} looks like a range of hours; give one time, with its seconds if it has an offset`,
    )
  const spelt = text
    .replace(/(?<=^\d{8})T?(\d\d)(\d\d)(\d\d)(?!\d)/, ' $1:$2:$3')
    // Right-to-left programs may put the half of the day first.
    .replace(/([قب]\.?ظ) ([\d:]{4,8})/, '$2 $1')
  const found = CLOCK.exec(spelt)
  if (!found) return { date: text }
  const {
    hour = '',
    minute,
    second = '00',
    fraction,
    half,
    utc,
    sign,
    offsetHours = '',
    offsetMinutes = '00',
  } = found.groups ?? {}
  const hours = half ? onTwelveHourClock(Number(hour), AFTERNOON.test(half)) : Number(hour)
  return {
    date: `${spelt.slice(0, found.index)} ${spelt.slice(found.index + found[0].length)}`.trim(),
    clock: {
      time: `${String(hours).padStart(2, '0')}:${minute}:${second}${fraction ? `.${fraction}` : ''}`,
      offset: sign ? `${sign}${offsetHours.padStart(2, '0')}:${offsetMinutes}` : utc && 'Z',
    },
  }
}

/** Some tills write 14:30 PM. 14:30 AM is no time. */
function onTwelveHourClock(hour: number, afternoon: boolean): number {
  if (hour > 12) return afternoon ? hour : Number.NaN
  return (hour % 12) + (afternoon ? 12 : 0)
}
