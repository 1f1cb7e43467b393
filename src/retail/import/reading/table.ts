// What a text file and a workbook have in common.

/** A workbook knows which cells are numbers or dates, so those need no guess. A date is spelt like `2026-03-04 09:30:00`. */
export type Cell = string | number | { date: string }

export function textOf(cell: Cell): string {
  return typeof cell === 'object' ? cell.date : String(cell)
}

export interface TableRow {
  /** As a spreadsheet would show it. */
  number: number
  cells: readonly Cell[]
  /** A text file ends in this row, without a line break. */
  unfinished?: boolean
}

export interface Table {
  /** How it was opened, in a few words. */
  format: string
  header: string[]
  /** Of a text file. */
  separator?: string
  /** The most digits to which any of a workbook's formats pads numbers with zeros. */
  padsTo?: number
  /** The rows below the header that hold anything. */
  rows: AsyncIterable<TableRow> | Iterable<TableRow>
  /** The part that has been read, from 0 to 1. */
  progress(): number
}

export type ScoreHeader = (cells: readonly string[]) => number

export const HEADER_WITHIN_ROWS = 20

/** A fault in one row. The rest of the file can still be checked. */
export class RowError extends Error {}

export function holdsAnything(cells: readonly Cell[]): boolean {
  return cells.some((cell) => typeof cell !== 'string' || /[^\s\p{Cf}\cZ]/u.test(cell))
}
