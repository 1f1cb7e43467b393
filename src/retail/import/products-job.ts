import { randomUUID } from 'node:crypto'
import { type CloudEvent, quote } from 'evenkeel'
import type { Product } from '../products/routes.js'
import { formatQuantity } from '../quantity.js'
import { digest, importId } from './identity.js'
import { type Comparison, type Job, MOST_PREVIEWED, type Preview } from './job.js'
import { ImportError, type ImportOptions } from './options.js'
import { accountOf, type ByRole } from './reading/account.js'
import { readText } from './reading/cells.js'
import { readCode } from './reading/codes.js'
import { missingColumn } from './reading/columns.js'
import { type Cells, Faults, openSource, type Source, scan } from './reading/scan.js'
import type { Cell } from './reading/table.js'
import { inBatches, type StockService } from './service.js'
import { bucketsFor, Spool } from './spool.js'

const LONGEST_TEXT = 1000

/** What the file has no column for is left out. */
interface Row {
  number: number
  said: Pick<Product, 'sku'> & Partial<Product>
}

/**
 * The import of a file of products. An update is a whole product, so what the file has no column for is
 * carried over. A row is sent if it differs from the product as it is, which lets an older file put things back.
 */
export async function productsJob(
  path: string,
  options: ImportOptions,
  onProgress: (part: number) => void,
): Promise<Job> {
  const source = await openSource(path, options)
  checkColumns(source)
  const spool = new Spool<Row>(bucketsFor(source.table.size))
  const tally = { rowCount: 0, merged: 0 }
  let example: { cells: Cells; readAs: ByRole } | undefined
  let sum = 0n

  function* distinct(onRepeat?: (first: Row, again: Row) => void): Iterable<Row> {
    for (const bucket of spool.buckets()) {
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
      const said = readProduct(cells, source, options)
      spool.add(said.sku, { number: cells.number, said })
      example ??= {
        cells,
        readAs: { ...said, unit: said.unit ?? undefined, reorder: said.reorderLevel ?? undefined },
      }
    }
    await scan(source, take, onProgress)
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
    spool.close()
    throw error
  }

  function eachChange(
    service: StockService,
    onProgress: (part: number) => void,
    work: (changes: { from?: Product; to: Product }[]) => unknown,
  ): Promise<void> {
    let done = 0
    return inBatches(distinct(), async (rows) => {
      const { products } = await service.ask('check-products', { skus: rows.map(({ said }) => said.sku) })
      const known = new Map(products.map((product) => [product.sku, product]))
      const changes = rows.map((row) => ({
        from: known.get(row.said.sku),
        to: updated(known.get(row.said.sku), row),
      }))
      await work(changes.filter(({ from, to }) => !from || describe(from) !== describe(to)))
      done += rows.length
      onProgress(done / tally.rowCount)
    })
  }

  const id = importId(sum)
  const reading = accountOf(source, example, { reorder: source.quantities.convention.note })
  return {
    file: {
      path,
      id,
      branch: null,
      ...tally,
      skipped: 0,
      atClockChange: 0,
      inFuture: 0,
      reading,
      close: () => spool.close(),
    },

    async compare(service, _, onProgress): Promise<Comparison> {
      let fresh = 0
      const changes: Preview['changes'] = []
      await eachChange(service, onProgress, (found) => {
        fresh += found.length
        for (const { from, to } of found.slice(0, MOST_PREVIEWED - changes.length))
          changes.push({ sku: to.sku, from: from ? describe(from) : null, to: describe(to) })
      })
      const preview = options.dryRun ? { changes, more: fresh > changes.length } : undefined
      return {
        fresh,
        repeated: tally.rowCount - fresh,
        live: 0,
        absorbed: 0,
        zeroed: 0,
        changes: fresh > 0,
        preview,
      }
    },

    store: (service, send, onProgress) =>
      eachChange(service, onProgress, (found) =>
        send(
          found.map(({ to }) => updateEvent(to, id)),
          'fresh',
        ),
      ),
  }
}

function checkColumns({ table: { header }, columns }: Source): void {
  if (!columns.sku) throw missingColumn(header, 'sku column', 'Name it with --map sku=COLUMN')
  if (Object.keys(columns).length === 1)
    throw missingColumn(header, 'name column', 'Name it with --map name=COLUMN')
}

function readProduct(
  cells: Cells,
  { columns, quantities }: Source,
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
  const text = readText(cell).replaceAll('\0', '').replace(/\s+/g, ' ').trim().normalize('NFC')
  if (text.length > LONGEST_TEXT) throw new RangeError(`${quote(text)} is over the limit of 1,000 characters`)
  return text
}

function updated(known: Product | undefined, { number, said }: Row): Product {
  const name = said.name ?? known?.name
  if (name !== undefined) return { unit: null, reorderLevel: null, ...known, ...said, name }
  throw new ImportError(
    `Row ${number} is about ${said.sku}, which has no name yet, and the file has no name column. Name one with --map name=COLUMN.`,
  )
}

function describe({ name, unit, reorderLevel }: Partial<Product>): string {
  return `${JSON.stringify(name)}${unit ? `, by the ${unit}` : ''}${reorderLevel ? `, reorder at ${reorderLevel}` : ''}`
}

/** It has no time, and so is the newest when it is ingested. */
function updateEvent({ sku, ...data }: Product, importid: string): CloudEvent {
  return {
    specversion: '1.0',
    source: '/imports',
    id: randomUUID(),
    type: 'ProductUpdated',
    subject: sku,
    importid,
    data,
  }
}
