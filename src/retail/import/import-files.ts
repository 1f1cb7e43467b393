import { type CheckedFile, checkFile } from './check-file.js'
import { compareWithLedger, standingsOf } from './compare.js'
import { rowEvent, startEvent } from './identity.js'
import { ImportError, type ImportOptions } from './options.js'
import { inBatches, type StockService } from './service.js'

export interface ImportReport {
  file: string
  id: string
  /** All rows that hold anything: the sum of the next four. */
  rows: number
  imported: number
  /** Imported before, and so passed over. */
  repeated: number
  /** Of quantity 0. */
  skipped: number
  /** Counts that the service found to be in the future. */
  refused: number
  /** Of those imported, how many a later count already includes. */
  absorbed: number
  atClockChange: number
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
  const { path, id, rowCount, skipped, atClockChange } = file
  const progress = (step: 'comparing' | 'storing', done: number) =>
    onProgress({ file: path, step, done, total: rowCount })
  const { repeated, absorbed } = await compareWithLedger(file, options, service, (done) =>
    progress('comparing', done),
  )

  let imported = 0
  let refused = 0
  if (repeated < rowCount) {
    await service.settle([startEvent(id, rowCount)])
    let done = 0
    await inBatches(file.rows(), async (rows) => {
      // The inbox would pass over the repeats too, but only after the log had stored them again.
      const standings = repeated > 0 ? await standingsOf(rows, options, service) : []
      const fresh = rows.filter((_, index) => standings[index] !== 'imported')
      for (const { status } of await service.settle(fresh.map((row) => rowEvent(row, options.as, id)))) {
        if (status === 'applied') imported++
        if (status === 'refused') refused++
      }
      done += rows.length
      progress('storing', done)
    })
  }
  const rows = rowCount + skipped
  return {
    file: path,
    id,
    rows,
    imported,
    repeated: rowCount - imported - refused,
    skipped,
    refused,
    absorbed,
    atClockChange,
  }
}

function naming(path: string, consequence: string): (error: unknown) => never {
  return (error) => {
    throw error instanceof ImportError ? new ImportError(`${path}: ${error.message}\n${consequence}`) : error
  }
}
