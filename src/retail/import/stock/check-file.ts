import { formatTime, quote } from 'evenkeel'
import { formatQuantity, fromDecimal } from '../../quantity.js'
import { CLOCK_TOLERANCE } from '../../stock/file-rows.js'
import { levelId } from '../../stock/ledger.js'
import {
  contentHash,
  type HashedRow,
  type IdentifiedRow,
  importId,
  numberAlike,
  ownCount,
} from '../identity.js'
import type { CheckedFile } from '../job.js'
import { ImportError, type ImportOptions } from '../options.js'
import { accountOf, type ByRole } from '../reading/account.js'
import { type GivenFile, pathOf } from '../reading/content.js'
import { type Row, RowReader } from '../reading/rows.js'
import { type Cells, Faults, openFile, scan } from '../reading/scan.js'
import { bucketsFor, Spill } from '../spill.js'
import { checkFullCount, settleDuplicates } from './counts.js'
import { Spans } from './spans.js'

export interface StockFile extends CheckedFile {
  /** The times that it covers at each branch. */
  spans: Spans
  /** The columns in which some code starts with a zero, so that no spreadsheet has dropped those. */
  keepsZeros: ReadonlySet<'sku' | 'branch'>
  spill: Spill<HashedRow>
  rows(): Iterable<IdentifiedRow>
}

/** Reads a whole file without storing anything. Throws its first faults, each by row, column and value. */
export async function checkFile(
  file: GivenFile,
  options: ImportOptions,
  onProgress: (part: number) => void,
): Promise<StockFile> {
  const opened = await openFile(file, options)
  const nowMicros = Date.now() * 1000
  const reader = new RowReader(opened, options, nowMicros)
  const counts = options.as === 'counts'

  const spill = new Spill<HashedRow>(bucketsFor(opened.table.size))
  const spans = new Spans()
  const keepsZeros = new Set<'sku' | 'branch'>()
  const tally = { rowCount: 0, skipped: 0, merged: 0, atClockChange: 0, inFuture: 0 }
  let sum = 0n
  let example: { cells: Cells; readAs: ByRole } | undefined

  function take(cells: Cells): void {
    const row = reader.read(cells)
    if (!row) return void tally.skipped++
    const content = contentHash(row, options.as)
    spill.add(counts ? levelId(row.sku, row.branch) : content, [content, row])
    sum += BigInt(`0x${content}`)
    spans.add(row.branch, row.time.micros, row.time.micros)
    tally.rowCount++
    if (row.time.atClockChange) tally.atClockChange++
    if (row.time.micros > nowMicros + CLOCK_TOLERANCE) tally.inFuture++
    for (const role of ['sku', 'branch'] as const) if (/^0\d+$/.test(row[role])) keepsZeros.add(role)
    if (!example || cells.number < example.cells.number) example = { cells, readAs: meaningOf(row, options) }
  }

  try {
    await scan(opened, take, onProgress)
    if (!options.codesAsWritten) checkBranches(spans.branches)
    if (counts) {
      const faults = new Faults()
      for (const bucket of spill.buckets())
        tally.merged += settleDuplicates(bucket, options, (fault) => faults.add(fault)).merged
      faults.throwAny()
      tally.rowCount -= tally.merged
      if (options.full) checkFullCount(spans)
    }
  } catch (error) {
    spill.close()
    throw error
  }

  const id = importId(sum)
  const [only, ...others] = spans.branches
  const dated = opened.columns.date ? 'date' : 'time'
  const notes = { quantity: opened.quantities.convention.note, [dated]: reader.times.convention.note }
  return {
    path: pathOf(file),
    id,
    branch: only !== undefined && others.length === 0 ? only : null,
    ...tally,
    reading: accountOf(opened, example, notes),
    period: spans.whole,
    spans,
    keepsZeros,
    spill,
    *rows() {
      for (const bucket of spill.buckets())
        yield* counts
          ? settleDuplicates(bucket, options).rows.map((row) => ownCount(row, id))
          : numberAlike(bucket)
    },
    close: () => spill.close(),
  }
}

/** A slip of the keyboard would make a branch of its own. */
function checkBranches(branches: readonly string[]): void {
  const all = new Set(branches)
  const slip = branches.find((branch) => /[.,;:]$/.test(branch) && all.has(branch.slice(0, -1)))
  if (slip === undefined) return
  throw new ImportError(
    `The file has both the branches ${quote(slip.slice(0, -1))} and ${quote(slip)}. Mend one, or if they are different, add --codes-as-written.`,
  )
}

function meaningOf({ sku, branch, quantity, time, receipt, till, live }: Row, { as }: ImportOptions): ByRole {
  const instant = formatTime(time.micros)
  const change = fromDecimal(quantity)
  const effect =
    as === 'counts'
      ? `set to ${quantity}`
      : change < 0n
        ? `down by ${formatQuantity(-change)}`
        : `up by ${quantity}`
  return {
    sku,
    branch,
    quantity: effect,
    date: instant,
    time: instant,
    receipt,
    till,
    id: live?.id,
    source: live?.source ?? undefined,
  }
}
