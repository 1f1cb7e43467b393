import type { CheckedFile, Comparison } from './job.js'
import type { ImportOptions } from './options.js'

export interface ImportReport
  extends Pick<CheckedFile, 'id' | 'reading' | 'skipped' | 'merged' | 'atClockChange' | 'inFuture'>,
    Pick<Comparison, 'repeated' | 'live' | 'absorbed' | 'zeroed' | 'preview'> {
  file: string
  /** Nothing was stored, and the counts are of what would be. */
  dryRun: boolean
  /** The name of the column that was read for each role. */
  columns: Record<string, string>
  /** All rows that hold anything. */
  rows: number
  imported: number
  /** Counts that the service found to be in the future. */
  refused: number
  /** Rows that another import brought at the same time. They are kept, and not applied. */
  conflicts: number
  /** Rows that are stored, and wait because their SKU is parked. */
  parked: number
}

export function rowsOf({ rowCount, skipped, merged }: CheckedFile): number {
  return rowCount + skipped + merged
}

/** As it is before anything is stored. */
export function reportOf(
  file: CheckedFile,
  comparison: Comparison,
  { dryRun = false }: ImportOptions,
): ImportReport {
  const { path, id, reading, skipped, merged, atClockChange, inFuture } = file
  const { fresh: imported, repeated, live, absorbed, zeroed, preview } = comparison
  const columns = Object.fromEntries(
    reading.columns.flatMap(({ role, name }) => (role ? [[role, name]] : [])),
  )
  const counts = {
    rows: rowsOf(file),
    imported,
    repeated,
    live,
    skipped,
    merged,
    refused: 0,
    conflicts: 0,
    parked: 0,
  }
  return {
    file: path,
    id,
    dryRun,
    columns,
    ...counts,
    zeroed,
    absorbed,
    atClockChange,
    inFuture,
    reading,
    preview,
  }
}
