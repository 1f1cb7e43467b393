import { quote } from 'evenkeel'
import type { Columns } from './columns.js'
import { type Cell, RowError, type Table, type TableRow, textOf } from './table.js'

/**
 * Returns a check that a row is one whole row, with its cells under their headings. A stray
 * separator or quote, or a file that is still being written, can give other rows that still parse.
 */
export function layoutCheck({ header, separator }: Table, columns: Columns): (row: TableRow) => void {
  if (separator === undefined) return () => {}
  const dated = columns.date ?? columns.time
  const needed = Math.max(...Object.values(columns).map(({ index }) => index + 1))
  // Some tills end each row, but not the header, with a separator. That can be told from a row whose
  // cells have shifted only if the last column is never empty.
  const lastIsFilled = [columns.sku, columns.quantity, dated].some(
    (column) => column?.index === header.length - 1,
  )
  const [sku = 0, quantity = 0] = [columns.sku?.index, columns.quantity?.index]
  const hasQuantity = (pieces: string[]): boolean =>
    columns.quantity !== undefined && /^\W*\p{Nd}[\p{Nd}.,]*\W*$/u.test(pieces[quantity] ?? '')
  const likeARow = (pieces: string[]): boolean =>
    pieces.length >= needed && pieces[sku] !== '' && hasQuantity(pieces)
  const holdsRows = (cell: Cell, column: number): boolean => {
    if (typeof cell !== 'string' || !/[\r\n]/.test(cell)) return false
    const [first = [], ...later] = cell.split(/[\r\n]+/).map((line) => line.split(separator))
    // Another row as far as the same column, after the rest of its own or with a quantity in its place.
    const last = later.at(-1) ?? []
    const endsInItsColumn =
      last.length === column + 1 &&
      (first.length >= header.length - column || (quantity < column && hasQuantity(last)))
    const wholeRowBetween = later.slice(0, -1).some(({ length }) => length === header.length && length > 2)
    return endsInItsColumn || wholeRowBetween || later.some(likeARow)
  }

  return ({ cells, number, unfinished }) => {
    if (cells.some(holdsRows)) {
      throw new RowError(
        `Row ${number} opens a quote that runs on over the rows after it. Close the quote, or remove it.`,
      )
    }
    const wrongWidth = (hint: string) =>
      new RowError(`Row ${number} has ${cells.length} cells, and the header has ${header.length}. ${hint}.`)
    if (
      cells.length > header.length &&
      (!lastIsFilled || cells.slice(header.length).join('').trim() !== '')
    ) {
      throw wrongWidth(
        `Put quotes around a value that holds ${quote(separator)}, or end the header with one if every row does`,
      )
    }
    if (cells.length < needed) throw wrongWidth('The row may be cut short')
    if (cells.length < header.length && unfinished)
      throw wrongWidth('The file may be cut short; if it is whole, end it with a line break')
  }
}

/** Official forms label their columns under the header: A, B, C, 1, 2 or (1), (2), (3), (4). */
export function checkNotLabels({ cells, number }: TableRow): void {
  const labels = cells.map((cell) => textOf(cell).replace(/[\s()-]/g, '')).filter(Boolean)
  const letters = labels.filter((label) => /^[A-Z]$/.test(label)).length
  const expected = labels.map((_, index) =>
    index < letters ? String.fromCharCode(65 + index) : index - letters + 1,
  )
  if (labels.length >= 4 && labels.join() === expected.join())
    throw new RowError(`Row ${number} only numbers the columns. Remove it.`)
}
