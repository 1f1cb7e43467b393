import { parseTime, quote } from 'evenkeel'
import { Temporal } from 'temporal-polyfill'
import { ImportError } from './options.js'

const DATE = /^(\d{4})[-/.](\d\d?)[-/.](\d\d?)(?:[T\s]\s*(.+))?$/i
const CLOCK = /^(\d\d?):(\d\d)(?::(\d\d)(\.\d+)?)?\s*(?:(Z|UTC)|([+-]\d\d)(?::?(\d\d))?)?$/i
const DAY = 24 * 3600e6

/** A time from a file, in microseconds since 1970. */
export interface FileTime {
  micros: number
  /** The date as it was written, in the form 2026-03-04. */
  date: string
  /** Set where only a date was written: when that day starts, and when the next does. */
  day?: { start: number; end: number }
  /** The clocks changed, so the zone had this time twice or not at all. */
  atClockChange?: boolean
}

/** Reads the times of one import. Its methods throw a phrase that says what is wrong. */
export class TimeReader {
  readonly #zone: string | undefined
  readonly #timeOfDay: string | undefined
  /** The zone's offset on each date, or undefined near a change. Asking Temporal for every row is slow. */
  readonly #offsets = new Map<string, number | undefined>()

  constructor({ zone, timeOfDay }: { zone?: string; timeOfDay?: string }) {
    this.#zone = zone
    this.#timeOfDay = timeOfDay
    try {
      if (zone !== undefined) Temporal.Now.zonedDateTimeISO(zone)
    } catch {
      throw new ImportError(
        `--zone ${quote(zone)} is not a time zone. Expected an IANA name, such as Europe/London.`,
      )
    }
    if (timeOfDay !== undefined && !/^([01]?\d|2[0-3]):[0-5]\d(:[0-5]\d)?$/.test(timeOfDay)) {
      throw new ImportError(`--time-of-day ${quote(timeOfDay)} is not a time. Expected one like 21:30.`)
    }
  }

  read(text: string): FileTime {
    if (text === '') throw new RangeError('is empty')
    const [, year, month = '', dayOfMonth = '', clock] = DATE.exec(text) ?? []
    if (!year) {
      const doubt = /^\d\d?[-/.]\d\d?[-/.]/.test(text)
        ? 'does not start with the year, so day and month are in doubt'
        : 'is not a date'
      throw new RangeError(`${quote(text)} ${doubt}; write it like 2026-03-04 09:30`)
    }
    if (year < '1900' || year > '2199')
      throw new RangeError(
        `${quote(text)} is not between 1900 and 2199; dates are read in the Gregorian calendar`,
      )
    const date = `${year}-${month.padStart(2, '0')}-${dayOfMonth.padStart(2, '0')}`
    if (clock) return this.#at(date, clock, text)

    const start = this.#at(date, '0:00', text).micros
    const next = new Date(Date.parse(date) + DAY / 1000).toISOString().slice(0, 10)
    const micros = this.#timeOfDay ? this.#at(date, this.#timeOfDay, text).micros : start
    return { micros, date, day: { start, end: this.#at(next, '0:00', text).micros } }
  }

  #at(date: string, clock: string, text: string): FileTime {
    const [, hour = '', minute, second = '00', fraction = '', utc, offsetHours, offsetMinutes = '00'] =
      CLOCK.exec(clock) ?? []
    const local = `${date}T${hour.padStart(2, '0')}:${minute}:${second}${fraction}`
    const micros = parseTime(`${local}${offsetHours ? `${offsetHours}:${offsetMinutes}` : 'Z'}`)
    if (micros === undefined)
      throw new RangeError(`${quote(text)} is not a real date and 24-hour time, like 2026-03-04 21:30`)
    if (utc || offsetHours) return { micros, date }

    const zone = this.#zone
    if (!zone)
      throw new RangeError(
        `${quote(text)} has no time zone; name it with --zone, such as --zone Europe/London`,
      )
    const offset = this.#steadyOffset(date, zone)
    if (offset !== undefined) return { micros: micros - offset, date }

    const wallClock = Temporal.PlainDateTime.from(local.slice(0, 26))
    const [usual, earlier, later] = (['compatible', 'earlier', 'later'] as const).map(
      (disambiguation) => wallClock.toZonedDateTime(zone, { disambiguation }).epochNanoseconds / 1000n,
    )
    return { micros: Number(usual), date, atClockChange: earlier !== later }
  }

  #steadyOffset(date: string, zone: string): number | undefined {
    if (!this.#offsets.has(date)) {
      const [before, after] = [-1, 2].map(
        (days) =>
          Temporal.Instant.fromEpochMilliseconds(Date.parse(date) + (days * DAY) / 1000).toZonedDateTimeISO(
            zone,
          ).offsetNanoseconds,
      )
      this.#offsets.set(date, before === after ? Number(before) / 1000 : undefined)
    }
    return this.#offsets.get(date)
  }
}
