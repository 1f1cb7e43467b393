import { stat } from 'node:fs/promises'
import { CLOCK_TOLERANCE } from '../stock/dating.js'
import { ColumnFinder } from './columns.js'
import { openCsv } from './csv.js'
import { countGroup, doubleCounts, PointDoubt } from './doubts.js'
import { contentHash, type IdentifiedRow, importId, numberAlike } from './identity.js'
import { layoutCheck } from './layout.js'
import { ImportError, type ImportOptions } from './options.js'
import { type Row, RowError, rowReader } from './rows.js'
import { Spool } from './spool.js'

const FILE_BYTES_A_BUCKET = 2 * 1024 * 1024
const MOST_BUCKETS = 1024
const MOST_FAULTS = 10

/** A file whose every row is sound. Its rows are set aside, so the file itself may change meanwhile. */
export interface CheckedFile {
  path: string
  id: string
  /** Rows to import. */
  rowCount: number
  /** Rows of quantity 0. */
  skipped: number
  /** Rows whose local time the zone had twice, or not at all. */
  atClockChange: number
  /** Movements dated ahead of now, which the ledger dates at their ingestion. */
  inFuture: number
  /** The name of the column that was read for each role. */
  columns: Record<string, string>
  rows(): Iterable<IdentifiedRow>
  close(): void
}

/** Reads a whole file without storing anything. Throws its first faults, each by row, column and value. */
export async function checkFile(
  path: string,
  options: ImportOptions,
  onProgress: (bytes: number, total: number) => void,
): Promise<CheckedFile> {
  const size = await sizeOf(path)
  const finder = new ColumnFinder(options)
  const table = await openCsv(path, size, (cells) => finder.score(cells))
  const columns = finder.find(table.header)
  const nowMicros = Date.now() * 1000
  const readRow = rowReader(table.header, columns, options, nowMicros)
  const checkLayout = layoutCheck(table, columns)
  const points = new PointDoubt(table)

  const spool = new Spool<[content: string, row: Row]>(
    Math.min(Math.ceil(size / FILE_BYTES_A_BUCKET), MOST_BUCKETS),
  )
  const tally = { rowCount: 0, skipped: 0, atClockChange: 0, inFuture: 0 }
  const faults: string[] = []
  const addFault = (fault: string): void => {
    if (faults.push(fault) === MOST_FAULTS)
      throw new ImportError([...faults, 'There may be more.'].join('\n'))
  }
  let sum = 0n
  try {
    for await (const { number, cells, unfinished } of table.rows) {
      if (number % 1000 === 0) onProgress(table.bytesRead(), size)
      try {
        checkLayout(cells, number, unfinished)
        const row = readRow(cells, number)
        if (!row) {
          tally.skipped++
          continue
        }
        points.see(cells[columns.quantity?.index ?? -1] ?? '', number)
        const content = contentHash(row, options.as)
        spool.add(options.as === 'counts' ? countGroup(row) : content, [content, row])
        sum += BigInt(`0x${content}`)
        tally.rowCount++
        if (row.time.atClockChange) tally.atClockChange++
        if (row.time.micros > nowMicros + CLOCK_TOLERANCE) tally.inFuture++
      } catch (error) {
        if (!(error instanceof RowError)) throw error
        addFault(error.message)
      }
    }
    spool.seal()
    points.faults().forEach(addFault)
    if (options.as === 'counts')
      for (const bucket of spool.buckets()) for (const fault of doubleCounts(bucket)) addFault(fault)
    if (faults.length > 0) throw new ImportError(faults.join('\n'))
  } catch (error) {
    spool.close()
    throw error
  }

  return {
    path,
    id: importId(sum),
    ...tally,
    columns: Object.fromEntries(Object.entries(columns).map(([role, { name }]) => [role, name])),
    *rows() {
      for (const bucket of spool.buckets()) yield* numberAlike(bucket)
    },
    close: () => spool.close(),
  }
}

async function sizeOf(path: string): Promise<number> {
  const found = await stat(path).catch((error: NodeJS.ErrnoException) => {
    throw new ImportError(error.code === 'ENOENT' ? 'There is no such file.' : `${error.message}.`)
  })
  if (!found.isFile()) throw new ImportError('This is a folder or a pipe. Name the files themselves.')
  return found.size
}
