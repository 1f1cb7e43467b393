import { formatTime, quote } from 'evenkeel'
import { latinDigits, normalizeCode } from '../code.js'
import { formatQuantity, parseQuantity } from '../quantity.js'
import { CLOCK_TOLERANCE } from '../stock/rules.js'
import { type Columns, missingColumn, type Role } from './columns.js'
import { ImportError, type ImportOptions } from './options.js'
import { type FileTime, TimeReader } from './times.js'

/** What one row of a file says, in the same form however the file spelt it. */
export interface Row {
  number: number
  sku: string
  branch: string
  /** The change in stock, or what a count found. */
  quantity: string
  time: FileTime
  /** Empty where the file does not say. */
  receipt: string
}

/** A fault in one row. The rest of the file can still be checked. */
export class RowError extends Error {}

/**
 * Checks that a file's columns and the options together say all that a row needs, and returns the
 * function that reads one. It gives undefined for a movement of quantity 0.
 */
export function rowReader(
  header: readonly string[],
  columns: Columns,
  options: ImportOptions,
  nowMicros: number,
): (cells: readonly string[], number: number) => Row | undefined {
  const counts = options.as === 'counts'
  const times = new TimeReader(options)
  const givenBranch = fromOption('--branch', options.branch, normalizeCode)
  const timeRole = columns.date ? 'date' : 'time'
  checkColumns(header, columns, options, nowMicros)

  const readTime = (text: string): FileTime => {
    const time = times.read(text)
    if (counts && time.day && !options.timeOfDay) {
      throw new RangeError(
        `${quote(text)} has no time, which a count needs; give one with --time-of-day, such as 21:30`,
      )
    }
    if (counts && time.micros > nowMicros + CLOCK_TOLERANCE) {
      throw new RangeError(`${quote(text)} is in the future; check the date and --zone`)
    }
    return time
  }
  const givenTime = fromOption('--at', options.at, readTime)

  const readBranch = (text: string): string => {
    const branch = text === '' && givenBranch ? givenBranch : readCode(text)
    if (!givenBranch || branch === givenBranch) return branch
    throw new RangeError(
      `${quote(text)} is not --branch ${givenBranch}; leave out --branch, or ignore the column with --map branch=`,
    )
  }

  const readQuantity = (text: string): bigint => {
    if (text === '') throw new RangeError('is empty')
    if (/\d,\d/.test(text))
      throw new RangeError(
        `${quote(text)} has a comma, which may mark decimals or thousands; write it like 1250.5`,
      )
    const quantity = parseQuantity(latinDigits(text).replace('\u2212', '-'))
    if (counts && quantity < 0n) throw new RangeError(`${quote(text)} is below zero, which a count cannot be`)
    return options.as === 'sales' ? -quantity : quantity
  }

  return (cells, number) => {
    const text = (role: Role): string => cells[columns[role]?.index ?? -1]?.trim() ?? ''
    const cell = <T>(role: Role, read: (text: string) => T, value = text(role)): T => {
      try {
        return read(value)
      } catch (error) {
        if (!(error instanceof RangeError)) throw error
        throw new RowError(`Row ${number}, column ${quote(columns[role]?.name)}: ${error.message}.`)
      }
    }
    const quantity = cell('quantity', readQuantity)
    if (quantity === 0n && !counts) return undefined
    return {
      number,
      sku: cell('sku', readCode),
      branch: cell('branch', readBranch),
      quantity: formatQuantity(quantity),
      time: givenTime ?? cell(timeRole, readTime, latinDigits(joinDateAndTime(text('date'), text('time')))),
      receipt: text('receipt') && cell('receipt', readReceipt),
    }
  }
}

function checkColumns(
  header: readonly string[],
  columns: Columns,
  { branch, at }: ImportOptions,
  nowMicros: number,
): void {
  for (const role of ['sku', 'quantity'] as const) {
    if (!columns[role]) throw missingColumn(header, `${role} column`, `Name it with --map ${role}=COLUMN`)
  }
  if (!columns.branch && branch === undefined) {
    throw missingColumn(
      header,
      'branch column',
      'Give the branch with --branch CODE, or name the column with --map branch=COLUMN',
    )
  }
  const dated = columns.date ?? columns.time
  if (!dated && at === undefined) {
    const example = `${formatTime(nowMicros).slice(0, 16)}Z`
    throw missingColumn(
      header,
      'time column',
      `Give the rows' time with --at, such as --at ${example}, or name the column with --map time=COLUMN`,
    )
  }
  if (dated && at !== undefined) {
    throw new ImportError(
      `--at is for files without a time, and this one has ${quote(dated.name)}. Leave out --at.`,
    )
  }
}

/** Either column may hold the whole time. A date that a spreadsheet gave a midnight is still only a date. */
function joinDateAndTime(date: string, time: string): string {
  if (time === '' || date === '') return date || time
  return /^\S{1,2}:/.test(time) ? `${date.replace(/[T\s]0?0:00(:00)?$/, '')} ${time}` : time
}

/** `6.26E+12`, `940996.0` or `940,996`. Taken as written, each would be a product or a branch of its own. */
const REFORMATTED = /^(\d([.,]\d+)?E\+\d+|\d+\.0|\d{1,3}(,\d{3})+)$/i

function readCode(text: string): string {
  if (!REFORMATTED.test(text)) return normalizeCode(text)
  throw new RangeError(
    `${quote(text)} is a code that a spreadsheet has turned into a number; export it again with the column as text`,
  )
}

/** A receipt number only tells rows apart, so it may lose whatever a spreadsheet would add or drop. */
function readReceipt(text: string): string {
  const number = /^(\d+|\d{1,3}(?:[,.'\s]\d{3})+)(?:[.,]00?)?$/.exec(latinDigits(text))?.[1]
  return readCode(number ? number.replace(/\D/g, '').replace(/^0+(?=.)/, '') : text)
}

export function fromOption<T>(
  flag: string,
  text: string | undefined,
  read: (text: string) => T,
): T | undefined {
  try {
    return text === undefined ? undefined : read(text)
  } catch (error) {
    throw error instanceof RangeError ? new ImportError(`${flag} ${error.message}.`) : error
  }
}
