import { quote } from 'evenkeel'
import type { Columns } from './columns.js'
import type { Table } from './csv.js'
import { type Row, RowError } from './rows.js'

// Faults that no single cell shows.

/** Returns a check that a row's cells stand under their headings, which a stray separator would undo. */
export function widthCheck(
  { header, separator }: Table,
  columns: Columns,
): (cells: readonly string[], number: number) => void {
  const needed = Math.max(...Object.values(columns).map((column) => (column?.index ?? 0) + 1))
  // Some tills end each row, but not the header, with a separator. That can be told from a row whose
  // cells have shifted only if the last column is never empty.
  const lastIsFilled = [columns.sku, columns.quantity, columns.date ?? columns.time].some(
    (column) => column?.index === header.length - 1,
  )
  return (cells, number) => {
    const spills =
      cells.slice(header.length).some((cell) => cell.trim() !== '') ||
      (cells.length > header.length && !lastIsFilled)
    if (cells.length >= needed && !spills) return
    const hint = spills
      ? `Put quotes around a value that holds ${quote(separator)}, or end the header with ${quote(separator)} if every row does`
      : 'The row may be cut short'
    throw new RowError(
      `Row ${number} has ${cells.length} cells, and the header has ${header.length}. ${hint}.`,
    )
  }
}

/**
 * Where the separator is not a comma, the comma may be the decimal mark and `1.250` may be 1250.
 * Any other number with a point, such as `0.250` or `1.25`, shows that the point marks decimals.
 */
export class PointDoubt {
  #settled: boolean
  #doubt: string | undefined

  constructor({ separator }: Table) {
    this.#settled = separator === ','
  }

  see(text: string, number: number): void {
    if (this.#settled || !text.includes('.')) return
    if (/^\s*[+-]?[1-9]\d{0,2}\.\d{3}\s*$/.test(text)) {
      this.#doubt ??= `Row ${number}: the point in the quantity ${quote(text)} may mark decimals or thousands. Write thousands without it, or save the file with commas between its columns.`
    } else this.#settled = true
  }

  faults(): string[] {
    return this.#settled || !this.#doubt ? [] : [this.#doubt]
  }
}

export function countGroup({ sku, branch, time }: Row): string {
  return `${sku}\n${branch}\n${time.date}`
}

/** A second count of a SKU on one day may replace the first or add to it, as shelf and back room do. */
export function* doubleCounts(bucket: Iterable<[string, Row]>): Iterable<string> {
  const first = new Map<string, number>()
  for (const [, row] of bucket) {
    const earlier = first.get(countGroup(row))
    if (earlier === undefined) first.set(countGroup(row), row.number)
    else {
      yield `Rows ${earlier} and ${row.number} both count ${row.sku} at ${row.branch}. Add them up in one row, or put a recount in a file of its own.`
    }
  }
}
