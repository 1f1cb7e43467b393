import { quote } from 'evenkeel'
import type { Product } from '../../products/product.js'
import { formatQuantity } from '../../quantity.js'
import { normalForm } from '../../text.js'
import { digest, importId } from '../identity.js'
import type { CheckedFile } from '../job.js'
import type { ImportOptions } from '../options.js'
import { accountOf, type ByRole } from '../reading/account.js'
import { readText } from '../reading/cells.js'
import { readCode } from '../reading/codes.js'
import { missingColumn } from '../reading/columns.js'
import { type GivenFile, pathOf } from '../reading/content.js'
import { type Cells, Faults, type OpenFile, openFile, scan } from '../reading/scan.js'
import type { Cell } from '../reading/table.js'
import { bucketsFor, Spill } from '../spill.js'

const LONGEST_TEXT = 1000

/** What the file has no column for is left out. */
export interface Row {
  number: number
  said: Pick<Product, 'sku'> & Partial<Product>
}

export interface ProductsFile extends CheckedFile {
  /** One for each SKU. */
  rows(): Iterable<Row>
}

/** Reads a whole file of products without storing anything. */
export async function checkProducts(
  file: GivenFile,
  options: ImportOptions,
  onProgress: (part: number) => void,
): Promise<ProductsFile> {
  const opened = await openFile(file, options)
  checkColumns(opened)
  const spill = new Spill<Row>(bucketsFor(opened.table.size))
  const tally = { rowCount: 0, merged: 0 }
  let example: { cells: Cells; readAs: ByRole } | undefined
  let sum = 0n

  function* distinct(onRepeat?: (first: Row, again: Row) => void): Iterable<Row> {
    for (const bucket of spill.buckets()) {
      const rows = new Map<string, Row>()
      for (const row of bucket) {
        const first = rows.get(row.said.sku)
        if (first) onRepeat?.(first, row)
        else rows.set(row.said.sku, row)
      }
      yield* rows.values()
    }
  }

  try {
    const take = (cells: Cells): void => {
      const said = readProduct(cells, opened, options)
      spill.add(said.sku, { number: cells.number, said })
      example ??= {
        cells,
        readAs: { ...said, unit: said.unit ?? undefined, reorder: said.reorderLevel ?? undefined },
      }
    }
    await scan(opened, take, onProgress)
    const faults = new Faults()
    const onRepeat = (first: Row, again: Row): void => {
      tally.merged++
      if (describe(first.said) !== describe(again.said))
        faults.add(
          `Rows ${first.number} and ${again.number} describe ${again.said.sku} differently. Remove one of them.`,
        )
    }
    for (const { said } of distinct(onRepeat)) {
      tally.rowCount++
      sum += BigInt(`0x${digest(['products', JSON.stringify(said)])}`)
    }
    faults.throwAny()
  } catch (error) {
    spill.close()
    throw error
  }

  return {
    path: pathOf(file),
    id: importId(sum),
    branch: null,
    ...tally,
    skipped: 0,
    atClockChange: 0,
    inFuture: 0,
    reading: accountOf(opened, example, { reorder: opened.quantities.convention.note }),
    rows: distinct,
    close: () => spill.close(),
  }
}

function checkColumns({ table: { header }, columns }: OpenFile): void {
  if (!columns.sku) throw missingColumn(header, 'sku column', 'Name it with --map sku=COLUMN')
  if (Object.keys(columns).length === 1)
    throw missingColumn(header, 'name column', 'Name it with --map name=COLUMN')
}

function readProduct(
  cells: Cells,
  { columns, quantities }: OpenFile,
  { codesAsWritten }: ImportOptions,
): Row['said'] {
  const readLevel = (cell: Cell, row: number): string | null => {
    if (cell === '') return null
    const level = quantities.read(cell, row)
    if (level < 0n) throw new RangeError(`${quote(cell)} is below zero`)
    return formatQuantity(level)
  }
  const readName = (cell: Cell): string => {
    const name = readWords(cell)
    if (name === '') throw new RangeError('is empty')
    return name
  }
  return {
    sku: cells.read('sku', (cell) => readCode(cell, codesAsWritten)),
    ...(columns.name && { name: cells.read('name', readName) }),
    ...(columns.unit && { unit: cells.read('unit', readWords) || null }),
    ...(columns.reorder && { reorderLevel: cells.read('reorder', readLevel) }),
  }
}

function readWords(cell: Cell): string {
  const text = normalForm(readText(cell).replaceAll('\0', '').replace(/\s+/g, ' ').trim(), 'NFC')
  if (text.length > LONGEST_TEXT) throw new RangeError(`${quote(text)} is over the limit of 1,000 characters`)
  return text
}

export function describe({ name, unit, reorderLevel }: Partial<Product>): string {
  return `${JSON.stringify(name)}${unit ? `, by the ${unit}` : ''}${reorderLevel ? `, reorder at ${reorderLevel}` : ''}`
}
