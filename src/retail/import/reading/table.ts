// What a text file and a workbook have in common.

/**
 * A workbook knows which cells are numbers or dates, so those need no guess. A date is spelt like
 * `2026-03-04 09:30:00`. A `padding` is the zeros of a format like `0000`, or `other` for one like `"SP"0000`.
 */
export type Cell = string | number | { number: number; padding: string } | { date: string }

export const SPREADSHEET_ERROR = /^#(N\/A|[A-Z/0]+[!?]|#+)$/i
/** Stands for a formula that was saved without its value. */
export const UNSAVED_FORMULA = '#UNSAVED!'

export function textOf(cell: Cell): string {
  if (typeof cell !== 'object') return String(cell)
  return 'date' in cell ? cell.date : String(cell.number)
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
  /** About how many bytes its rows come to. */
  size: number
  /** Of a text file. */
  separator?: string
  /** The rows below the header that hold anything. */
  rows: AsyncIterable<TableRow> | Iterable<TableRow>
  /** The part that has been read, from 0 to 1. */
  progress(): number
}

export type ScoreHeader = (cells: readonly string[]) => number

export const HEADER_WITHIN_ROWS = 20
export const LONGEST_ROW = 1024 * 1024

/** A fault in one row. The rest of the file can still be checked. */
export class RowError extends Error {}

export function holdsAnything(cells: readonly Cell[]): boolean {
  return cells.some((cell) => typeof cell !== 'string' || /[^\s\p{Cf}\cZ]/u.test(cell))
}
