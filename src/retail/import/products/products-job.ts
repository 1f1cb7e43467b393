import { randomUUID } from 'node:crypto'
import type { CloudEvent } from 'evenkeel'
import type { Product } from '../../products/product.js'
import { sourceOfImports } from '../identity.js'
import { type Comparison, type Job, MOST_PREVIEWED, type Preview, type Send } from '../job.js'
import { ImportError, type ImportOptions } from '../options.js'
import { inBatches, type StockService } from '../service.js'
import { describe, type ProductsFile, type Row } from './check-file.js'

/**
 * The import of a file of products. An update is a whole product, so what the file has no column for is
 * carried over. A row is sent if it differs from the product as it is, which lets an older file put things back.
 */
export class ProductsJob implements Job {
  readonly file: ProductsFile
  readonly #options: ImportOptions

  constructor(file: ProductsFile, options: ImportOptions) {
    this.file = file
    this.#options = options
  }

  async compare(
    service: StockService,
    _resumed: boolean,
    onProgress: (part: number) => void,
  ): Promise<Comparison> {
    let fresh = 0
    const changes: Preview['changes'] = []
    await this.#eachChange(service, onProgress, (found) => {
      fresh += found.length
      for (const { from, to } of found.slice(0, MOST_PREVIEWED - changes.length))
        changes.push({ sku: to.sku, from: from ? describe(from) : null, to: describe(to) })
    })
    const preview = this.#options.dryRun ? { changes, more: fresh > changes.length } : undefined
    const repeated = this.file.rowCount - fresh
    return { fresh, repeated, live: 0, absorbed: 0, zeroed: 0, changes: fresh > 0, preview }
  }

  store(service: StockService, send: Send, onProgress: (part: number) => void): Promise<void> {
    return this.#eachChange(service, onProgress, (found) => {
      const events = found.map(({ to }) => updateEvent(to, this.file.id))
      return send(events, 'fresh')
    })
  }

  #eachChange(
    service: StockService,
    onProgress: (part: number) => void,
    work: (changes: { from?: Product; to: Product }[]) => unknown,
  ): Promise<void> {
    let done = 0
    return inBatches(this.file.rows(), async (rows) => {
      const { products } = await service.ask('check-products', { skus: rows.map(({ said }) => said.sku) })
      const known = new Map(products.map((product) => [product.sku, product]))
      const changes = rows.map((row) => {
        const from = known.get(row.said.sku)
        return { from, to: updated(from, row) }
      })
      await work(changes.filter(({ from, to }) => !from || describe(from) !== describe(to)))
      done += rows.length
      onProgress(done / this.file.rowCount)
    })
  }
}

function updated(known: Product | undefined, { number, said }: Row): Product {
  const name = said.name ?? known?.name
  if (name !== undefined) return { unit: null, reorderLevel: null, ...known, ...said, name }
  throw new ImportError(
    `Row ${number} is about ${said.sku}, which has no name yet, and the file has no name column. Name one with --map name=COLUMN.`,
  )
}

/** It has no time, and so is the newest when it is ingested. */
function updateEvent({ sku, ...data }: Product, importid: string): CloudEvent {
  return {
    specversion: '1.0',
    source: sourceOfImports(null),
    id: randomUUID(),
    type: 'ProductUpdated',
    subject: sku,
    importid,
    data,
  }
}
