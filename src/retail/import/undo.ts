import { type CloudEvent, quote } from 'evenkeel'
import { stepEvent, undoIdentity } from './identity.js'
import type { ImportedEntry, ImportRecord } from './ledger/records.js'
import { ImportError } from './options.js'
import { inBatches, recordsOf, type StockService } from './service.js'

export interface UndoReport {
  id: string
  file: string
  voided: number
  /** Voids that are stored, and wait because their SKU is parked. */
  parked: number
}

/** Voids what is left of each import. If it is cut short, running it again finishes it. */
export async function* undoImports(
  ids: readonly string[],
  service: StockService,
  onProgress: (file: string, step: 'undoing', part: number) => void,
): AsyncGenerator<UndoReport> {
  // The rows of an import that was killed may still be on their way.
  await service.catchUp()
  const records: ImportRecord[] = []
  for (const id of new Set(ids)) records.push(...(await findUndoable(id, service)))

  for (const record of records) {
    const { id, file, branch, imported } = record
    const report = { id, file, voided: 0, parked: 0 }
    await service.settle([stepEvent('ImportUndoStarted', record)])
    const entries = service.list<ImportedEntry>('imports/entries', { id, branch: branch ?? undefined })
    await inBatches(entries, async (batch) => {
      for (const { status } of await service.settle(batch.map((entry) => voidOf(entry, id)))) {
        if (status === 'applied') report.voided++
        if (status === 'parked') report.parked++
      }
      onProgress(file, 'undoing', report.voided / imported)
    })
    await service.settle([stepEvent('ImportUndone', record)])
    yield report
  }
}

async function findUndoable(id: string, service: StockService): Promise<ImportRecord[]> {
  const records = await recordsOf(id.trim().toLowerCase(), service)
  if (records.length === 0)
    throw new ImportError(
      `There is no import ${quote(id)}. "evenkeel imports" lists them. Nothing was undone.`,
    )
  const ofStock = records.filter(({ kind }) => kind !== 'products')
  if (ofStock.length > 0) return ofStock
  throw new ImportError(
    `Import ${id} is of products, which are replaced rather than voided. Import the right file over it. Nothing was undone.`,
  )
}

function voidOf({ sku, branch, source, id, time }: ImportedEntry, importid: string): CloudEvent {
  return {
    specversion: '1.0',
    ...undoIdentity(branch, id),
    type: 'StockEntryVoided',
    subject: sku,
    importid,
    data: { branch, source, id, datedAt: time, reason: 'import undone' },
  }
}
