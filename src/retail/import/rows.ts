import { formatTime, quote } from 'evenkeel'
import { latinDigits, normalizeCode } from '../code.js'
import { formatQuantity, type Quantity } from '../quantity.js'
import { CLOCK_TOLERANCE } from '../stock/dating.js'
import { fromOption, joinDateAndTime, readCode, readLabel, readQuantity } from './cells.js'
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
  /** These two are empty where the file does not say. */
  receipt: string
  till: string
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
  const givenTill = fromOption('--till', options.till, readLabel)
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

  // A column that was named, and holds the whole time, needs no help from one that was guessed.
  const timeText = (date: string, time: string): string =>
    columns.time?.mapped && !columns.date?.mapped && /^\d{4}/.test(time) ? time : joinDateAndTime(date, time)

  const readBranch = (text: string): string => {
    const branch = text === '' && givenBranch ? givenBranch : readCode(text)
    if (!givenBranch || branch === givenBranch) return branch
    throw new RangeError(
      `${quote(text)} is not --branch ${givenBranch}; leave out --branch, or ignore the column with --map branch=`,
    )
  }

  const readChange = (text: string): Quantity => {
    const quantity = readQuantity(text)
    if (counts && quantity < 0n) throw new RangeError(`${quote(text)} is below zero, which a count cannot be`)
    return options.as === 'sales' ? -quantity : quantity
  }

  return (cells, number) => {
    const text = (role: Role): string => cells[columns[role]?.index ?? -1]?.trim() ?? ''
    const cell = <T>(role: Role, read: (text: string) => T): T => {
      try {
        return read(text(role))
      } catch (error) {
        if (!(error instanceof RangeError)) throw error
        throw new RowError(`Row ${number}, column ${quote(columns[role]?.name)}: ${error.message}.`)
      }
    }
    const quantity = cell('quantity', readChange)
    if (quantity === 0n && !counts) return undefined
    return {
      number,
      sku: cell('sku', readCode),
      branch: cell('branch', readBranch),
      quantity: formatQuantity(quantity),
      time:
        givenTime ??
        cell(timeRole, () => readTime(timeText(latinDigits(text('date')), latinDigits(text('time'))))),
      receipt: cell('receipt', readLabel),
      till: givenTill ?? cell('till', readLabel),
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
