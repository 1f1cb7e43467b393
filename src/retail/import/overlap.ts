import { formatTime } from 'evenkeel'
import { CLOCK_TOLERANCE } from '../stock/dating.js'
import { ImportError } from './options.js'
import type { Row } from './rows.js'
import { inBatches, type StockService } from './service.js'

const LARGEST_SAMPLE = 2000

/** Gathers, in bounded memory, what shows whether a file's new rows are in the ledger under other identities. */
export class Overlap {
  readonly #spans = new Map<string, { from: number; to: number }>()
  /** A file that was saved or read another way changes throughout, so an even sample of it is enough. */
  #sample: Row[] = []
  #stride = 1
  #seen = 0

  add(row: Row): void {
    const { micros, day } = row.time
    // A file may have dropped the seconds, and a live request is dated by the log's clock.
    const [from, to] = day ? [day.start, day.end - 1] : [micros - CLOCK_TOLERANCE, micros + CLOCK_TOLERANCE]
    const span = this.#spans.get(row.branch) ?? { from, to }
    this.#spans.set(row.branch, { from: Math.min(span.from, from), to: Math.max(span.to, to) })

    if (this.#seen++ % this.#stride === 0 && this.#sample.push(row) === LARGEST_SAMPLE) {
      this.#sample = this.#sample.filter((_, index) => index % 2 === 0)
      this.#stride *= 2
    }
  }

  refuseLive(service: StockService): Promise<void> {
    return inBatches(this.#spans, async (batch) => {
      const spans = batch.map(([branch, { from, to }]) => ({
        branch,
        from: formatTime(from),
        to: formatTime(to),
      }))
      const { live } = await service.checkOverlap({ spans })
      if (!live) return
      throw new ImportError(
        `Branch ${live.branch} sent live events in the time that this file covers, such as ${live.sku} at ${live.time}. If the file holds them too, they would count twice. If it does not, add --beside-live.`,
      )
    })
  }

  async refuseAlike(service: StockService): Promise<void> {
    const rows = this.#sample.map(({ sku, branch, quantity, receipt, time }) => ({
      sku,
      branch,
      quantity,
      receipt,
      time: formatTime(time.micros),
    }))
    const { alike } = await service.checkOverlap({ rows })
    if (!alike) return
    throw new ImportError(
      `This file seems to repeat imported rows, such as ${alike.sku} at ${alike.branch} on ${alike.time}, in another zone, without their seconds, or with or without their receipts. They would count twice. If they are other sales, add --beside-imports.`,
    )
  }
}
