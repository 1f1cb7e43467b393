import { quote } from 'evenkeel'
import { latinDigits } from '../code.js'
import type { Table } from './csv.js'
import type { Row } from './rows.js'

// Doubts that no single row shows.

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

  see(cell: string, number: number): void {
    if (this.#settled || !cell.includes('.')) return
    const text = latinDigits(cell)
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
