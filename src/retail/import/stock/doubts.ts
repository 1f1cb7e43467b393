// Where a sound file and the ledger together leave open what is meant.

import { quote } from 'evenkeel'
import type { IdentifiedRow } from '../identity.js'
import type { Comparison } from '../job.js'
import type { Found, Standing } from '../ledger/checks.js'
import { ImportError, type ImportOptions } from '../options.js'
import type { StockService } from '../service.js'
import type { StockFile } from './check-file.js'
import { Overlap } from './overlap.js'

export class Doubts {
  readonly #options: ImportOptions
  readonly #overlap: Overlap
  #sameDay: IdentifiedRow | undefined
  #zeroed: IdentifiedRow | undefined
  #sharedWithoutReceipt: IdentifiedRow | undefined
  #unlikeLive: [IdentifiedRow, Found] | undefined

  constructor(file: StockFile, options: ImportOptions) {
    this.#options = options
    this.#overlap = new Overlap(file, options)
  }

  see(row: IdentifiedRow, { standing, cameLive, unlike }: Standing): void {
    if (cameLive) this.#overlap.carriesLiveIds(row.branch)
    if (standing === 'imported') {
      if (row.receipt === '') this.#sharedWithoutReceipt ??= row
      return
    }
    if (unlike) this.#unlikeLive ??= [row, unlike]
    if (cameLive) return
    if (standing === 'same-day') this.#sameDay ??= row
    if (standing === 'zeroed' && row.quantity !== '0') this.#zeroed ??= row
    if (row.number > 0) this.#overlap.add(row)
  }

  /** Throws the first doubt that no option settles. */
  async raise(service: StockService, { changes, repeated }: Comparison, resumed: boolean): Promise<void> {
    const { as, afterMovements, duplicates, skipShared, besideLive, besideImports, codesAsWritten } =
      this.#options
    if (!changes) return
    if (this.#sameDay && as !== 'counts') throw movedOnDayOfCount(this.#sameDay)
    // An import that was cut short has had the rest settled already.
    if (resumed) return
    if (this.#sameDay && !afterMovements) throw countedOnDayOfMovements(this.#sameDay)
    if (this.#zeroed && duplicates !== 'recount') throw zeroedLater(this.#zeroed)
    if (!codesAsWritten) await this.#overlap.refuseLostZeros(service)
    // Counts cannot double.
    if (as === 'counts') return
    if (this.#sharedWithoutReceipt && !skipShared)
      throw shared(this.#sharedWithoutReceipt, repeated, 'earlier imports')
    if (this.#unlikeLive && !besideLive) throw unlikeLive(...this.#unlikeLive)
    if (!besideLive) await this.#overlap.refuseLive(service)
    if (!besideImports) await this.#overlap.refuseAlike(service, repeated > 0)
  }
}

function movedOnDayOfCount({ number, sku, branch, time }: IdentifiedRow): ImportError {
  return new ImportError(
    `Row ${number} has only a date, ${time.date}, and ${sku} was counted at ${branch} that day. Say whether it came before or after with --time-of-day, such as --time-of-day 21:30.`,
  )
}

function countedOnDayOfMovements({ sku, branch, time }: IdentifiedRow): ImportError {
  return new ImportError(
    `This counts ${sku} at ${branch} on ${time.date}, and movements of that day were imported with only a date. If the count came after them, add --after-movements. If not, undo their import, and import them again with --time-of-day.`,
  )
}

function zeroedLater({ number, sku, branch }: IdentifiedRow): ImportError {
  return new ImportError(
    `Row ${number} counts ${sku} at ${branch}, but an import counted it as 0 later that day, as --full does with a SKU that is left out. If it was left out by mistake, undo that import first. If the 0 stands, add --duplicates recount.`,
  )
}

export function shared(
  { number }: Pick<IdentifiedRow, 'number'>,
  count: number,
  others: string,
): ImportError {
  return new ImportError(
    `This file shares ${count} of its rows, such as row ${number}, with ${others}, and no receipt number tells whether they are the same sales. If they are, as when a file has grown, add --skip-shared. If they come from another till, name it with --till.`,
  )
}

function unlikeLive({ number, quantity }: IdentifiedRow, live: Found): ImportError {
  return new ImportError(
    `Row ${number}, of ${quantity}, has the id of a live event of ${live.quantity}: ${quote(live.id)} from ${quote(live.source)} at ${live.time}. If they are one sale, make the quantities agree, and name that source with --source or in an Event Source column. If not, add --beside-live.`,
  )
}
