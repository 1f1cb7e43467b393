// What is particular to a file of counts: a SKU that it lists twice, and those that it does not list.

import { formatTime } from 'evenkeel'
import { formatQuantity, fromDecimal } from '../../quantity.js'
import { levelId } from '../../stock/ledger.js'
import type { StockLevel } from '../../stock/levels.js'
import { type HashedRow, type IdentifiedRow, ownCount } from '../identity.js'
import { ImportError, type ImportOptions } from '../options.js'
import type { Row } from '../reading/rows.js'
import type { StockService } from '../service.js'
import { Spill } from '../spill.js'
import type { StockFile } from './check-file.js'
import type { Spans } from './spans.js'

/** A stocktake may run past midnight. */
const ONE_SITTING = 6 * 3600e6
const LONGEST_FULL_COUNT = 24 * 3600e6

/** A second count of a SKU may replace the first or add to it, as shelf and back room do. `rows` hold whole levels. */
export function settleDuplicates(
  rows: Iterable<HashedRow>,
  { duplicates }: ImportOptions,
  onFault?: (fault: string) => void,
): { rows: Row[]; merged: number } {
  const sorted = Array.from(rows, ([, row]) => row).sort(
    (a, b) => a.time.micros - b.time.micros || a.number - b.number,
  )
  const settled: Row[] = []
  const places = new Map<string, number>()
  for (const row of sorted) {
    const level = levelId(row.sku, row.branch)
    const place = places.get(level) ?? -1
    const earlier = settled[place]
    const twice =
      earlier && (earlier.time.date === row.time.date || row.time.micros - earlier.time.micros < ONE_SITTING)
    if (twice && !duplicates) {
      onFault?.(
        `Rows ${earlier.number} and ${row.number} both count ${row.sku} at ${row.branch}. If they are two places, such as shelf and back room, add --duplicates sum. If the later replaces the earlier, add --duplicates recount.`,
      )
    }
    if (twice && duplicates === 'sum')
      settled[place] = {
        ...row,
        quantity: formatQuantity(fromDecimal(earlier.quantity) + fromDecimal(row.quantity)),
      }
    else if (twice && earlier.time.micros === row.time.micros) settled[place] = row
    else places.set(level, settled.push(row) - 1)
  }
  return { rows: settled, merged: sorted.length - settled.length }
}

export function checkFullCount(spans: Spans): void {
  if (spans.branches.length === 0)
    throw new ImportError('A full count with no rows says neither where nor when.')
  for (const { branch, from, to } of spans) {
    if (to - from <= LONGEST_FULL_COUNT) continue
    throw new ImportError(
      `The counts at ${branch} run from ${formatTime(from)} to ${formatTime(to)}, so it is not clear when the unlisted SKUs were found missing. With --full, give each day's count a file of its own.`,
    )
  }
}

/** A count of 0, when the branch's count ended, for each of its levels that the file does not list. */
export async function findUnlisted(
  file: StockFile,
  service: StockService,
): Promise<{ rows(): Iterable<IdentifiedRow>; close(): void }> {
  // With the same buckets as the file, so that one of each is compared at a time.
  const levels = new Spill<Row>(file.spill.bucketCount)
  try {
    for (const { branch, to } of file.spans) {
      const time = { micros: to, date: formatTime(to).slice(0, 10) }
      for await (const { sku } of service.list<StockLevel>('stock', { branch }))
        levels.add(levelId(sku, branch), {
          number: 0,
          sku,
          branch,
          quantity: '0',
          time,
          receipt: '',
          till: '',
        })
    }
  } catch (error) {
    levels.close()
    throw error
  }
  return {
    *rows() {
      const listedIn = file.spill.buckets()
      for (const [index, bucket] of levels.buckets().entries()) {
        const listed = new Set(
          Array.from(listedIn[index] ?? [], ([, { sku, branch }]) => levelId(sku, branch)),
        )
        for (const row of bucket) if (!listed.has(levelId(row.sku, row.branch))) yield ownCount(row, file.id)
      }
    },
    close: () => levels.close(),
  }
}
