import { formatTime, quote } from 'evenkeel'
import { normalizeCode } from '../../code.js'
import { formatQuantity, type Quantity } from '../../quantity.js'
import { CLOCK_TOLERANCE, type LiveName, LONGEST_ID } from '../../stock/file-rows.js'
import { ImportError, type ImportOptions } from '../options.js'
import { fromOption, plainFigures, readText } from './cells.js'
import { splitClock } from './clock.js'
import { readCode, readLabel } from './codes.js'
import { missingColumn } from './columns.js'
import type { Cells, OpenFile } from './scan.js'
import type { Cell } from './table.js'
import { type FileTime, TimeReader } from './times.js'

/** What one row of a file says, in the same form however the file spelt it. */
export interface Row {
  /** 0 for a SKU that a full count does not list. */
  number: number
  sku: string
  branch: string
  /** The change in stock, or what a count found. */
  quantity: string
  time: FileTime
  /** These two are empty where the file does not say. Without a receipt, the id stands for one. */
  receipt: string
  till: string
  /** The id, where there is a receipt as well. One that may be a mere row number is left out. */
  line?: string
  live?: LiveName
}

/** Reads rows of stock, once it has checked that the columns and the options together say all that one needs. */
export class RowReader {
  readonly times: TimeReader
  readonly #opened: OpenFile
  readonly #options: ImportOptions
  readonly #nowMicros: number
  readonly #given: { branch?: string; till?: string; source?: string; time?: FileTime }

  constructor(opened: OpenFile, options: ImportOptions, nowMicros: number) {
    this.times = new TimeReader(options, opened.columns.date?.name ?? opened.columns.time?.name)
    this.#opened = opened
    this.#options = options
    this.#nowMicros = nowMicros
    checkColumns(opened, options, nowMicros)
    this.#given = {
      branch: fromOption('--branch', options.branch, normalizeCode),
      till: fromOption('--till', options.till, readLabel),
      source: fromOption('--source', options.source, readAttribute),
      time: fromOption('--at', options.at, (text) => this.#readTime(text, '', 0)),
    }
  }

  /** Undefined for a movement of quantity 0. */
  read(cells: Cells): Row | undefined {
    const { columns } = this.#opened
    const { codesAsWritten, besideLive, source } = this.#options
    const counts = this.#options.as === 'counts'
    const quantity = cells.read('quantity', (cell, row) => this.#readChange(cell, row))
    if (quantity === 0n && !counts) return undefined

    const label = (cell: Cell) => readLabel(cell, codesAsWritten)
    // A column that is only called ID may be the file's own, as --beside-live then says.
    const hasLiveIds = !counts && (!besideLive || columns.id?.sure || source !== undefined)
    const receipt = cells.read('receipt', label)
    const line = cells.read('id', label)
    return {
      number: cells.number,
      sku: cells.read('sku', (cell) => readCode(cell, codesAsWritten)),
      branch: cells.read('branch', (cell) => this.#readBranch(cell)),
      quantity: formatQuantity(quantity),
      time: this.#given.time ?? cells.read(columns.date ? 'date' : 'time', () => this.#timeOf(cells)),
      receipt: receipt || line,
      till: this.#given.till ?? cells.read('till', label),
      line: (receipt && columns.id?.sure && line) || undefined,
      live: line && hasLiveIds ? this.#liveNameOf(cells) : undefined,
    }
  }

  #liveNameOf(cells: Cells): LiveName {
    // A column that was not named may be about something else, such as a supplier.
    const written = cells.read('source', readAttribute)
    const isSource = this.#opened.columns.source?.sure || /[/:]/.test(written)
    return {
      id: cells.read('id', readAttribute),
      source: this.#given.source ?? ((isSource && written) || undefined),
    }
  }

  #timeOf(cells: Cells): FileTime {
    const { date, time } = this.#opened.columns
    const timeCell = cells.read('time', readText)
    // A column that was named, and holds the whole time, needs no help from one that was guessed.
    const alone = time?.mapped && !date?.mapped && splitClock(plainFigures(timeCell)).date !== ''
    return this.#readTime(alone ? '' : readText(cells.get('date')), timeCell, cells.number)
  }

  #readTime(dateCell: string, timeCell: string, row: number): FileTime {
    const time = this.times.read(dateCell, timeCell, row)
    if (this.#options.as !== 'counts') return time
    const text = quote(`${dateCell} ${timeCell}`.trim())
    if (time.dateOnly)
      throw new RangeError(
        `${text} has no time, which a count needs; give one with --time-of-day, such as 21:30`,
      )
    if (time.micros > this.#nowMicros + CLOCK_TOLERANCE)
      throw new RangeError(`${text} is in the future; check the date and --zone`)
    return time
  }

  #readBranch(cell: Cell): string {
    const given = this.#given.branch
    const branch = cell === '' && given ? given : readCode(cell, this.#options.codesAsWritten)
    if (!given || branch === given) return branch
    throw new RangeError(
      `${quote(cell)} is not --branch ${given}; leave out --branch, or ignore the column with --map branch=`,
    )
  }

  #readChange(cell: Cell, row: number): Quantity {
    const { as } = this.#options
    const quantity = this.#opened.quantities.read(cell, row)
    if (as === 'counts' && quantity < 0n)
      throw new RangeError(`${quote(cell)} is below zero, which a count cannot be`)
    return as === 'sales' ? -quantity : quantity
  }
}

/** An event's id or source, exactly as written. */
function readAttribute(cell: Cell): string {
  const text = readText(cell)
  if (text.length > LONGEST_ID || /[\p{Cc}\p{Cs}]/u.test(text))
    throw new RangeError(
      `${quote(text)} holds a control character, or is over the limit of ${LONGEST_ID} characters`,
    )
  return text
}

function checkColumns(
  { table: { header }, columns }: OpenFile,
  options: ImportOptions,
  nowMicros: number,
): void {
  const { branch, at, source } = options
  for (const role of ['sku', 'quantity'] as const) {
    if (!columns[role]) throw missingColumn(header, `${role} column`, `Name it with --map ${role}=COLUMN`)
  }
  if (!columns.branch && branch === undefined) {
    const remedy = 'Give the branch with --branch CODE, or name the column with --map branch=COLUMN'
    throw missingColumn(header, 'branch column', remedy)
  }
  if (!columns.id && source !== undefined)
    throw missingColumn(header, 'id column, which --source is for', 'Name it with --map id=COLUMN')
  const dated = columns.date ?? columns.time
  if (!dated && at === undefined) {
    const example = `${formatTime(nowMicros).slice(0, 16)}Z`
    const remedy = `Give the rows' time with --at, such as --at ${example}, or name the column with --map time=COLUMN`
    throw missingColumn(header, 'time column', remedy)
  }
  if (dated && at !== undefined)
    throw new ImportError(
      `--at is for files without a time, and this one has ${quote(dated.name)}. Leave out --at.`,
    )
}
