import { parseTime, quote } from 'evenkeel'
import { Temporal } from 'temporal-polyfill/full'
import { parseZone } from '../../days.js'
import { DATE_ORDERS, type DateOrder, ImportError, type ImportOptions } from '../options.js'
import { fromOption, plainFigures } from './cells.js'
import { type Clock, splitClock } from './clock.js'
import { Convention } from './convention.js'
import { readDate, type Spelling } from './dates.js'

const DAY = 24 * 3600e6
const MIDNIGHT = { time: '00:00:00' }
const MOST_REMEMBERED = 10_000
const ORDER_NAMES = { dmy: 'the day first', mdy: 'the month first', ymd: 'the year first' }

/** A time from a file, in microseconds since 1970. */
export interface FileTime {
  micros: number
  /** The date as it was written, in the form 2026-03-04. */
  date: string
  /** Set where only a date was written: when that day starts, and when the next does. */
  day?: { start: number; end: number }
  /** No option gave it a time either, so `micros` is the start of the day. */
  dateOnly?: boolean
  /** The clocks changed, so the zone had this time twice or not at all. */
  atClockChange?: boolean
}

/** Reads the times of one file. Its methods throw a phrase that says what is wrong. */
export class TimeReader {
  readonly convention: Convention<DateOrder>
  readonly #spelling: Spelling
  readonly #zone: string | undefined
  readonly #timeOfDay: Clock | undefined
  // Asking Temporal for every row is slow.
  readonly #dates = new Map<string, ReturnType<typeof readDate>>()
  /** The zone's offset on each date, or undefined near a change. */
  readonly #offsets = new Map<string, number | undefined>()

  constructor({ zone, timeOfDay, dateOrder }: ImportOptions, heading = '') {
    this.#spelling = { persian: /\p{sc=Arabic}/u.test(heading), yearFirst: dateOrder === 'ymd' }
    this.convention = new Convention(DATE_ORDERS, dateOrder, {
      flag: '--date-order',
      name: (order) => ORDER_NAMES[order],
    })
    this.#zone = fromOption('--zone', zone, parseZone)
    if (timeOfDay === undefined) return
    const { date, clock } = fromOption('--time-of-day', plainFigures(timeOfDay), splitClock) ?? {}
    if (date || !clock || clock.offset || parseTime(`2000-01-01T${clock.time}Z`) === undefined)
      throw new ImportError(`--time-of-day ${quote(timeOfDay)} is not a time. Expected one like 21:30.`)
    this.#timeOfDay = clock
  }

  /** From a date column and a time column. Either may hold the whole time, or be missing. */
  read(dateCell: string, timeCell: string, row: number): FileTime {
    const text = `${dateCell} ${timeCell}`.trim()
    const first = splitClock(plainFigures(dateCell))
    const second = splitClock(plainFigures(timeCell))
    if (!first.date && !second.date) throw new RangeError(text ? `${quote(text)} has no date` : 'is empty')

    const date = this.#date(first.date || second.date, text, row)
    // Beside a time column, the midnight that a spreadsheet gave the date means nothing.
    const rival =
      first.clock && second.clock && ![MIDNIGHT.time, second.clock.time].includes(first.clock.time)
    if (first.date && second.date && !second.clock && second.date.length < 8)
      throw new RangeError(`${quote(timeCell)} is not a time, like 21:30`)
    if (rival || (first.date && second.date && this.#date(second.date, timeCell, row) !== date)) {
      throw new RangeError(
        `${quote(dateCell)} does not go with the time ${quote(timeCell)}; ignore one column with --map date= or --map time=`,
      )
    }
    const clock = second.clock
      ? { ...second.clock, offset: second.clock.offset ?? first.clock?.offset }
      : first.clock
    if (clock) return this.#at(date, clock, text)

    const start = this.#at(date, MIDNIGHT, text).micros
    const next = new Date(Date.parse(date) + DAY / 1000).toISOString().slice(0, 10)
    const micros = this.#timeOfDay ? this.#at(date, this.#timeOfDay, text).micros : start
    const day = { start, end: this.#at(next, MIDNIGHT, text).micros }
    return { micros, date, day, dateOnly: !this.#timeOfDay }
  }

  #date(written: string, text: string, row: number): string {
    let read = this.#dates.get(written)
    if (!read) {
      if (this.#dates.size === MOST_REMEMBERED) this.#dates.clear()
      read = readDate(written, text, this.#spelling)
      this.#dates.set(written, read)
    }
    return typeof read === 'string' ? read : this.convention.choose(text, row, read)
  }

  #at(date: string, { time, offset }: Clock, text: string): FileTime {
    const local = `${date}T${time}`
    const micros = parseTime(`${local}${offset ?? 'Z'}`)
    if (micros === undefined) throw new RangeError(`${quote(text)} is not a real time, like 21:30 or 9:30 PM`)
    if (offset) return { micros, date }

    const zone = this.#zone
    if (!zone)
      throw new RangeError(
        `${quote(text)} has no time zone; name it with --zone, such as --zone Europe/London`,
      )
    const steady = this.#steadyOffset(date, zone)
    if (steady !== undefined) return { micros: micros - steady, date }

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
