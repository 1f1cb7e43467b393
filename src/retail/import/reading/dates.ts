// The date in a cell, as an ISO date of the Gregorian calendar. Each function throws a phrase that says what is wrong.

import { quote } from 'evenkeel'
import { Temporal } from 'temporal-polyfill/full'
import { simplify } from '../../text.js'
import type { DateOrder } from '../options.js'

const NUMBERS = /^(\d{1,4}) ?[-/. ] ?(\d\d?) ?[-/. ] ?(\d{1,4})\.?$|^(\d{4})(\d\d)(\d\d)$/
const WEEKDAY = /^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?|\S* ?شنبه|جمعه|thứ \S+|chủ nhật)[,،]? /i
const VIETNAMESE = /^(?:ngày )?(\d\d?) (?:tháng|thg) (\d\d?),? (?:năm )?(\d{4})$/i

/** Intl knows the names, so none is spelt out here. */
function names(locale: string, format: Intl.DateTimeFormatOptions, dates: Temporal.PlainDate[]): string[] {
  const named = new Intl.DateTimeFormat(locale, { ...format, timeZone: 'UTC' })
  return dates.map((date) => simplify(named.format(date.toZonedDateTime('UTC').epochMilliseconds)))
}

let monthsByName: Map<string, { month: number; jalali: boolean }> | undefined

/** On first use, since loading Intl's data would slow the start of every command. */
function loadMonths(): NonNullable<typeof monthsByName> {
  const months = new Map([['sept', { month: 9, jalali: false }]])
  for (const [locale, calendar, month] of [
    ['en', 'gregory', 'long'],
    ['en', 'gregory', 'short'],
    ['fa', 'persian', 'long'],
    ['en', 'persian', 'long'],
  ] as const) {
    const dates = Array.from({ length: 12 }, (_, index) =>
      Temporal.PlainDate.from({ calendar, year: 2000, month: index + 1, day: 15 }),
    )
    for (const [index, name] of names(locale, { calendar, month }, dates).entries())
      months.set(name, { month: index + 1, jalali: calendar === 'persian' })
  }
  return months
}

/** What is known of a column's dates from outside them. */
export interface Spelling {
  /** Its heading is, so its years may be Jalali. */
  persian: boolean
  yearFirst: boolean
}

/** One date where the spelling leaves no doubt, or else the date under each order that gives a real one. */
export function readDate(
  written: string,
  text: string,
  { persian, yearFirst }: Spelling,
): string | Partial<Record<DateOrder, string>> {
  const bare = written.replace(WEEKDAY, '')
  const numbers = NUMBERS.exec(bare)?.slice(1).filter(Boolean)
  if (!numbers) return fromWords(bare, text, yearFirst)
  const [a = '', b = '', c = ''] = numbers
  if (a.length === 4 && c.length <= 2) return isoDate(a, b, c) ?? unreal(text, a)
  if (a.length > 2 || c.length === 3) throw notADate(text)

  const readings = {
    dmy: isoDate(c, b, a),
    mdy: isoDate(c, a, b),
    ymd: c.length <= 2 ? isoDate(a, b, c) : undefined,
  }
  // A year of two digits is taken as 20xx, which in Iran it would not be.
  if (c.length <= 2 && (persian || /[۰-۹٠-٩]/.test(text)))
    throw new RangeError(`${quote(text)} does not say its century; write the year in full, such as 1403`)
  return Object.values(readings).some(Boolean) ? readings : unreal(text, c)
}

function fromWords(bare: string, text: string, yearFirst: boolean): string {
  monthsByName ??= loadMonths()
  const [, dayOfMonth = '', monthOfYear = '', wholeYear] = VIETNAMESE.exec(bare) ?? []
  if (wholeYear) return isoDate(wholeYear, monthOfYear, dayOfMonth) ?? unreal(text, wholeYear)

  const parts = bare.replace(/(?<=\d)(st|nd|rd|th)\b/i, '').match(/\d+|\p{L}[\p{L}\p{M}]*/gu) ?? []
  const numbers = parts.filter((part) => /^\d/.test(part))
  const named = monthsByName.get(simplify(parts.filter((part) => !/^\d/.test(part)).join('')))
  const [day, year] =
    numbers[0]?.length === 4 || (yearFirst && numbers[1]?.length !== 4) ? numbers.toReversed() : numbers
  if (!named || !day || !year || numbers.length > 2 || bare.includes('\uFFFD')) throw notADate(text, bare)
  if (named.jalali !== isJalali(year)) throw notADate(text)
  return isoDate(year, named.month, day) ?? unreal(text, year)
}

function isJalali(year: string): boolean {
  return Number(year) >= 1300 && Number(year) <= 1500
}

function isoDate(written: string, month: string | number, day: string): string | undefined {
  const year = written.length === 2 ? 2000 + Number(written) : Number(written)
  const calendar = isJalali(written) ? 'persian' : 'iso8601'
  if (calendar === 'iso8601' && (year < 1900 || year > 2199)) return undefined
  try {
    const date = Temporal.PlainDate.from(
      { calendar, year, month: Number(month), day: Number(day) },
      { overflow: 'reject' },
    )
    return date.withCalendar('iso8601').toString()
  } catch {
    return undefined
  }
}

function unreal(text: string, year: string): never {
  if (isJalali(year)) throw new RangeError(`${quote(text)} is not a real date in the Jalali calendar`)
  if (year.length === 2 || (Number(year) >= 1900 && Number(year) <= 2199))
    throw new RangeError(`${quote(text)} is not a real date`)
  throw new RangeError(`${quote(text)} is not between 1900 and 2199, nor a Jalali date between 1300 and 1500`)
}

function notADate(text: string, date = text): RangeError {
  const zone = / (?!OCT|SEPT)([A-Z]{2,3}T)$/.exec(date)?.[1]
  if (zone)
    return new RangeError(
      `${quote(text)} ends in ${zone}, which more than one zone may use; remove it, and give --zone`,
    )
  return /^\d{5}([.,]\d+)?$/.test(date)
    ? new RangeError(
        `${quote(text)} is a spreadsheet's number for a date; format the column as dates, and save it again`,
      )
    : new RangeError(`${quote(text)} is not a date; write it like 2026-03-04 09:30`)
}
