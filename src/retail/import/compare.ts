import { formatTime } from 'evenkeel'
import type { CheckedFile } from './check-file.js'
import { type IdentifiedRow, startEvent } from './identity.js'
import { ImportError, type ImportOptions } from './options.js'
import { Overlap } from './overlap.js'
import type { RowsAnswer } from './routes.js'
import { inBatches, type StockService } from './service.js'

export interface Comparison {
  /** Rows that an earlier run or file brought already. */
  repeated: number
  /** New rows that a later count already includes. */
  absorbed: number
}

/** Compares a file with the ledger, and throws where importing it might lose or double a sale. */
export async function compareWithLedger(
  file: CheckedFile,
  options: ImportOptions,
  service: StockService,
  onProgress: (rows: number) => void,
): Promise<Comparison> {
  await service.catchUp()
  const comparison = { repeated: 0, absorbed: 0 }
  const overlap = new Overlap()
  let sharedWithoutReceipt: IdentifiedRow | undefined
  let onDayOfCount: IdentifiedRow | undefined
  let compared = 0

  await inBatches(file.rows(), async (rows) => {
    const standings = await standingsOf(rows, options, service)
    rows.forEach((row, index) => {
      if (standings[index] === 'imported') {
        comparison.repeated++
        if (row.receipt === '') sharedWithoutReceipt ??= row
        return
      }
      if (standings[index] === 'absorbed') comparison.absorbed++
      if (standings[index] === 'counted-that-day') onDayOfCount ??= row
      overlap.add(row)
    })
    compared += rows.length
    onProgress(compared)
  })

  // Counts cannot double.
  if (options.as === 'counts' || comparison.repeated === file.rowCount) return comparison
  if (onDayOfCount) throw dateOnly(onDayOfCount)
  // An import that was cut short has had these doubts settled already.
  if (await service.isStored(startEvent(file.id, file.rowCount))) return comparison
  if (sharedWithoutReceipt && !options.skipShared) throw shared(sharedWithoutReceipt, comparison.repeated)
  if (!options.besideLive) await overlap.refuseLive(service)
  if (!options.besideImports) await overlap.refuseAlike(service)
  return comparison
}

export async function standingsOf(
  rows: readonly IdentifiedRow[],
  { timeOfDay }: ImportOptions,
  service: StockService,
): Promise<RowsAnswer['rows']> {
  const asked = rows.map(({ id, sku, branch, time }) => ({
    id,
    sku,
    branch,
    time: formatTime(time.micros),
    dayEnd: time.day && !timeOfDay ? formatTime(time.day.end) : undefined,
  }))
  return (await service.checkRows({ rows: asked })).rows
}

function dateOnly({ number, sku, branch, time }: IdentifiedRow): ImportError {
  return new ImportError(
    `Row ${number} has only a date, ${time.date}, and ${sku} was counted at ${branch} that day. Say whether it came before or after with --time-of-day, such as --time-of-day 21:30.`,
  )
}

function shared({ number }: IdentifiedRow, count: number): ImportError {
  return new ImportError(
    `This file shares ${count} of its rows, such as row ${number}, with earlier imports, and no receipt number tells whether they are the same sales. If they are, add --skip-shared. If they come from another till, name it with --till.`,
  )
}
