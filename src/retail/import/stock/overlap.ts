import { formatTime, quote } from 'evenkeel'
import { CLOCK_TOLERANCE } from '../../stock/file-rows.js'
import { rowIdOf, seriesOf } from '../identity.js'
import type { Answer } from '../ledger/checks.js'
import { ImportError, type ImportOptions } from '../options.js'
import type { Row } from '../reading/rows.js'
import { inBatches, type StockService } from '../service.js'
import type { StockFile } from './check-file.js'
import { Spans } from './spans.js'

const LARGEST_SAMPLE = 2000

type Sibling = Answer<'check-overlap'>['siblings'][number]

/** Gathers, in bounded memory, what shows whether a file's new rows are in the ledger under other identities. */
export class Overlap {
  readonly #file: StockFile
  readonly #options: ImportOptions
  readonly #spans = new Spans()
  readonly #withLiveIds = new Set<string>()
  /** A file that was saved or read another way changes throughout, so an even sample of it is enough. */
  #sample: Row[] = []
  #stride = 1
  #seen = 0

  constructor(file: StockFile, options: ImportOptions) {
    this.#file = file
    this.#options = options
  }

  add(row: Row): void {
    const { micros, day } = row.time
    // A file may have dropped the seconds, and a live request is dated by the log's clock.
    if (day) this.#spans.add(row.branch, day.start, day.end - 1)
    else this.#spans.add(row.branch, micros - CLOCK_TOLERANCE, micros + CLOCK_TOLERANCE)

    if (this.#seen++ % this.#stride === 0 && this.#sample.push(row) === LARGEST_SAMPLE) {
      this.#sample = this.#sample.filter((_, index) => index % 2 === 0)
      this.#stride *= 2
    }
  }

  /** A row was found among the branch's live events. So its ids are theirs, and the rows that were not found are others. */
  carriesLiveIds(branch: string): void {
    this.#withLiveIds.add(branch)
  }

  refuseLive(service: StockService): Promise<void> {
    const open = [...this.#spans].filter(({ branch }) => !this.#withLiveIds.has(branch))
    return inBatches(open, async (batch) => {
      const spans = batch.map(({ branch, from, to }) => ({
        branch,
        from: formatTime(from),
        to: formatTime(to),
      }))
      const { live } = await service.ask('check-overlap', { spans })
      if (!live) return
      throw new ImportError(
        `Branch ${live.branch} sent live events in the time that this file covers, such as ${live.sku} at ${live.time}, with the id ${quote(live.id)} from ${quote(live.source)}. If the file holds them too, they would count twice: name the column of their ids with --map id=COLUMN, and their source with --source. If it does not, add --beside-live.`,
      )
    })
  }

  async refuseLostZeros(service: StockService): Promise<void> {
    const levels = this.#sample.map(({ sku, branch }) => ({ sku, branch }))
    const { padded } = await service.ask('check-overlap', { levels })
    const lost = padded.find(({ role }) => !this.#file.keepsZeros.has(role))
    if (!lost) return
    throw new ImportError(
      `The ${lost.role} ${lost.written} is new, and ${lost.known} is known. A spreadsheet may have dropped its leading zeros; export it again with the column as text. If they are different codes, add --codes-as-written.`,
    )
  }

  async refuseAlike(service: StockService, sharesRows: boolean): Promise<void> {
    const { as, at } = this.#options
    // With --at, the time is only what someone typed.
    const byReceipt = at !== undefined && this.#file.reading.columns.some(({ role }) => role === 'receipt')
    const rows = this.#sample.map((row) => ({
      sku: row.sku,
      branch: row.branch,
      quantity: row.quantity,
      receipt: row.receipt,
      time: formatTime(row.time.micros),
      series: seriesOf(row, as),
      dateOnly: row.time.dateOnly ?? false,
      liveId: row.live?.id,
      anyDay: byReceipt && row.receipt !== '',
    }))
    const { siblings, ...found } = await service.ask('check-overlap', { rows })
    const alike = this.#firstNotInFile(found.alike)
    if (alike) {
      throw new ImportError(
        `This file seems to repeat imported rows, such as ${alike.sku} at ${alike.branch} on ${alike.time}, at another time or in another zone, or with or without their times, seconds or receipts. They would count twice. If it corrects them, run "evenkeel imports undo ${alike.importId}" first. If they are other sales, add --beside-imports.`,
      )
    }
    const replaced = this.#firstNotInFile(
      siblings.filter(({ row }) => sharesRows || rows[row]?.receipt !== ''),
    )
    if (!replaced) return
    throw new ImportError(
      `Row ${this.#sample[replaced.row]?.number} seems to replace an imported row that this file lacks: ${replaced.quantity} of ${replaced.sku} at ${replaced.branch} on ${replaced.time}. Both would count. If it corrects that row, run "evenkeel imports undo ${replaced.importId}" first. If it is another sale, add --beside-imports.`,
    )
  }

  /** One that the file holds as well is another sale. */
  #firstNotInFile(siblings: readonly Sibling[]): Sibling | undefined {
    if (siblings.length === 0) return undefined
    const missing = new Map(siblings.map((sibling) => [rowIdOf(sibling), sibling]))
    for (const { id } of this.#file.rows()) {
      if (missing.size === 0) break
      missing.delete(id)
    }
    return [...missing.values()][0]
  }
}
