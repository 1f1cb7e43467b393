// The walk through a file that every kind of import shares. It stores nothing.

import { quote } from 'evenkeel'
import { ImportError, type ImportOptions } from '../options.js'
import { Spill } from '../spill.js'
import type { Role } from './column-names.js'
import { ColumnFinder, type Columns } from './columns.js'
import type { GivenFile } from './content.js'
import { Undecided } from './convention.js'
import { checkNotLabels, layoutCheck } from './layout.js'
import { QuantityReader } from './numbers.js'
import { openTable } from './open.js'
import {
  type Cell,
  RowError,
  SPREADSHEET_ERROR,
  type Table,
  type TableRow,
  UNSAVED_FORMULA,
} from './table.js'

const MOST_FAULTS = 10

export interface OpenFile {
  table: Table
  columns: Columns
  /** For its one column of quantities. */
  quantities: QuantityReader
}

/** One row's cells, by role. Those of a missing column are empty. */
export class Cells {
  readonly number: number
  readonly #cells: readonly Cell[]
  readonly #columns: Columns

  constructor({ number, cells }: TableRow, columns: Columns) {
    this.number = number
    this.#cells = cells
    this.#columns = columns
  }

  get(role: Role): Cell {
    const cell = this.#cells[this.#columns[role]?.index ?? -1] ?? ''
    return typeof cell === 'string' ? cell.trim() : cell
  }

  /** Gives the reader's phrase its row and column. */
  read<T>(role: Role, reader: (cell: Cell, row: number) => T): T {
    try {
      const cell = this.get(role)
      if (cell === UNSAVED_FORMULA)
        throw new RangeError(
          'is a formula without its value; open the workbook in a spreadsheet, recalculate it and save it',
        )
      if (typeof cell === 'string' && SPREADSHEET_ERROR.test(cell))
        throw new RangeError(`${quote(cell)} is a spreadsheet's error; mend the cell`)
      return reader(cell, this.number)
    } catch (cause) {
      if (!(cause instanceof RangeError)) throw cause
      throw new RowError(
        `Row ${this.number}, column ${quote(this.#columns[role]?.name)}: ${cause.message}.`,
        { cause },
      )
    }
  }
}

/** Gathers a file's first faults, and throws once there are enough. */
export class Faults {
  readonly #messages: string[] = []

  add(message: string): void {
    if (this.#messages.push(message) === MOST_FAULTS)
      throw new ImportError([...this.#messages, 'There may be more.'].join('\n'))
  }

  throwAny(): void {
    if (this.#messages.length > 0) throw new ImportError(this.#messages.join('\n'))
  }
}

export async function openFile(file: GivenFile, options: ImportOptions): Promise<OpenFile> {
  const finder = new ColumnFinder(options)
  const table = await openTable(file, options, finder)
  return { table, columns: finder.find(table.header), quantities: new QuantityReader(options.decimal) }
}

/** Gives every row to `take`, which throws for a fault. A row that its column has yet to settle is given again at the end. */
export async function scan(
  { table, columns, quantities }: OpenFile,
  take: (cells: Cells) => void,
  onProgress: (part: number) => void,
): Promise<void> {
  const faults = new Faults()
  const checkLayout = layoutCheck(table, columns)
  const undecided = new Spill<TableRow>(1)
  /** Notes a fault. It returns the doubt about a row that its column has not settled. */
  const attempt = (work: () => void): string | undefined => {
    try {
      work()
    } catch (error) {
      if (!(error instanceof RowError)) throw error
      if (error.cause instanceof Undecided) return error.message
      faults.add(error.message)
    }
    return undefined
  }
  try {
    let first = true
    for await (const row of table.rows) {
      if (row.number % 1000 === 0) onProgress(table.progress())
      const doubt = attempt(() => {
        checkLayout(row)
        if (first) checkNotLabels(row)
        take(new Cells(row, columns))
      })
      if (doubt) undecided.add('', row)
      first = false
    }
    if (table.separator === ',') quantities.assumePoint()
    for (const row of undecided.items()) {
      const doubt = attempt(() => take(new Cells(row, columns)))
      if (!doubt) continue
      // One example says what is in doubt.
      faults.add(doubt)
      break
    }
    faults.throwAny()
  } finally {
    undecided.close()
  }
}
