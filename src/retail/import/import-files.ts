import { type CheckedFile, checkFile } from './check-file.js'
import { compareWithLedger, standingsOf } from './compare.js'
import { rowEvent, startEvent } from './identity.js'
import { ImportError, type ImportOptions } from './options.js'
import { inBatches, type StockService } from './service.js'

export interface ImportReport
  extends Pick<CheckedFile, 'id' | 'columns' | 'skipped' | 'atClockChange' | 'inFuture'> {
  file: string
  /** All rows that hold anything: `skipped` and the next four. */
  rows: number
  imported: number
  /** Imported before, and so passed over. */
  repeated: number
  /** Counts that the service found to be in the future. */
  refused: number
  /** Rows that another import brought at the same time. They are kept, and not applied. */
  conflicts: number
  /** Rows that are stored, and wait because their SKU is parked. */
  parked: number
  /** Of those imported, how many a later count already includes. */
  absorbed: number
}

export type OnProgress = (progress: {
  file: string
  step: 'reading' | 'comparing' | 'storing'
  done: number
  total: number
}) => void

/** Checks all of the files, and only then imports them in turn, reporting on each. */
export async function* importFiles(
  paths: readonly string[],
  options: ImportOptions,
  service: StockService,
  onProgress: OnProgress,
): AsyncGenerator<ImportReport> {
  const files: CheckedFile[] = []
  try {
    for (const file of paths) {
      const reading = (done: number, total: number) => onProgress({ file, step: 'reading', done, total })
      files.push(await checkFile(file, options, reading).catch(naming(file, 'Nothing was imported.')))
    }
    for (const file of files) {
      yield await importFile(file, options, service, onProgress).catch(
        naming(file.path, 'Nothing of this file was imported.'),
      )
    }
  } finally {
    for (const file of files) file.close()
  }
}

async function importFile(
  file: CheckedFile,
  options: ImportOptions,
  service: StockService,
  onProgress: OnProgress,
): Promise<ImportReport> {
  const { path, id, rowCount, skipped, columns, atClockChange, inFuture } = file
  const progress = (step: 'comparing' | 'storing', done: number) =>
    onProgress({ file: path, step, done, total: rowCount })
  const { repeated, absorbed } = await compareWithLedger(file, options, service, (done) =>
    progress('comparing', done),
  )

  const settled = { applied: 0, refused: 0, conflict: 0, parked: 0, stale: 0, queued: 0 }
  if (repeated < rowCount) {
    await service.settle([startEvent(id, rowCount)])
    let done = 0
    await inBatches(file.rows(), async (rows) => {
      // Rows that are there already stay out: their events may differ, by the time of day they were given.
      const standings = repeated > 0 ? await standingsOf(rows, options, service) : []
      const fresh = rows.filter((_, index) => standings[index] !== 'imported')
      for (const { status } of await service.settle(fresh.map((row) => rowEvent(row, options, id))))
        settled[status]++
      done += rows.length
      progress('storing', done)
    })
  }
  const { applied: imported, refused, conflict: conflicts, parked } = settled
  const passedOver = rowCount - imported - refused - conflicts - parked
  const counts = {
    rows: rowCount + skipped,
    imported,
    repeated: passedOver,
    skipped,
    refused,
    conflicts,
    parked,
  }
  return { file: path, id, columns, ...counts, absorbed, atClockChange, inFuture }
}

function naming(path: string, consequence: string): (error: unknown) => never {
  return (error) => {
    throw error instanceof ImportError ? new ImportError(`${path}: ${error.message}\n${consequence}`) : error
  }
}
