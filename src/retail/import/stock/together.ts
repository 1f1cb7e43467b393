// Doubts between the files of one command, which the ledger cannot show until the first is stored.

import { levelId } from '../../stock/ledger.js'
import { ImportError, type ImportOptions } from '../options.js'
import { Spill } from '../spill.js'
import type { StockFile } from './check-file.js'
import { shared } from './doubts.js'

type Mark = [group: string, said: string, file: number, row: number]

/** `files` are those that have something new. */
export async function checkTogether(files: readonly StockFile[], options: ImportOptions): Promise<void> {
  if (files.length < 2) return
  if (options.full) checkFullCounts(files)
  const counts = options.as === 'counts'
  if (counts ? options.duplicates === 'recount' : options.skipShared) return

  const marks = new Spill<Mark>(Math.max(1, ...files.map(({ spill }) => spill.bucketCount)) * 4)
  try {
    files.forEach((file, index) => {
      for (const { id, number, sku, branch, quantity, time, receipt } of file.rows()) {
        const group = counts ? `${levelId(sku, branch)}\n${time.date}` : id
        if (counts || receipt === '') marks.add(group, [group, `${quantity} ${time.micros}`, index, number])
      }
    })
    const sharing = new Map<number, { count: number; number: number; other: number }>()
    for (const bucket of marks.buckets()) {
      const first = new Map<string, Mark>()
      for (const mark of bucket) {
        const [group, said, file, number] = mark
        const [, earlier, other = 0, earlierRow] = first.get(group) ?? []
        if (earlier === undefined) first.set(group, mark)
        else if (!counts) sharing.set(file, { number, other, count: (sharing.get(file)?.count ?? 0) + 1 })
        else if (earlier !== said) {
          throw new ImportError(
            `Row ${earlierRow} of ${files[other]?.path} and row ${number} of ${files[file]?.path} count one SKU on one day. If they are two places, put them in one file and add --duplicates sum. If the later replaces the earlier, add --duplicates recount.`,
          )
        }
      }
    }
    for (const [index, { count, number, other }] of sharing) {
      const { path, rowCount } = files[index] as StockFile
      if (count < rowCount)
        throw new ImportError(`${path}: ${shared({ number }, count, `${files[other]?.path}`).message}`)
    }
  } finally {
    marks.close()
  }
}

/** Two aisles' files would each zero the other's SKUs. */
function checkFullCounts(files: readonly StockFile[]): void {
  const seen = new Map<string, { path: string; id: string; from: number; to: number }[]>()
  for (const { path, id, spans } of files) {
    for (const { branch, from, to } of spans) {
      const earlier = seen.get(branch) ?? []
      const near = earlier.find(
        (one) => one.id !== id && Math.max(from - one.to, one.from - to) < 12 * 3600e6,
      )
      if (near) {
        throw new ImportError(
          `${near.path} and ${path} both count ${branch} at about one time, and with --full each would zero what only the other lists. Put them in one file.`,
        )
      }
      seen.set(branch, [...earlier, { path, id, from, to }])
    }
  }
}
