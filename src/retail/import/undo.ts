import { type CloudEvent, quote } from 'evenkeel'
import { stepEvent, undoIdentity } from './identity.js'
import type { ImportedEntry, ImportRecord } from './ledger/records.js'
import { ImportError } from './options.js'
import { findImports, inBatches, type StockService, stateOf } from './service.js'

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
  { withShared }: { withShared?: boolean },
  service: StockService,
  onProgress: (file: string, step: 'undoing', part: number) => void,
): AsyncGenerator<UndoReport> {
  // The rows of an import that was killed may still be on their way.
  await service.catchUp()
  const records: ImportRecord[] = []
  for (const id of new Set(ids)) records.push(...(await findUndoable(id, service)))
  if (!withShared) await checkNoneRelies(records, service)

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
    if ((await stateOf(record, service)) === 'partial') throw overlapped(record)
    yield report
  }
}

async function findUndoable(id: string, service: StockService): Promise<ImportRecord[]> {
  const wanted = id.trim().toLowerCase()
  // To a list, an empty filter is none.
  const records = wanted === '' ? [] : await findImports({ id: wanted }, service)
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

/** A row belongs to the first import that brought it. A later file that holds it too would lose it without a word. */
async function checkNoneRelies(records: readonly ImportRecord[], service: StockService): Promise<void> {
  for (const { id } of records) {
    const later = (await findImports({ relyingOn: id }, service)).filter(
      (one) => !records.some(({ id }) => id === one.id),
    )
    if (later.length === 0) continue
    const named = later.slice(0, 20).map(({ id, file }) => `${id} (${quote(file)})`)
    throw new ImportError(
      `Later imports passed over rows that ${id} may have brought: ${named.join(', ')}. If they are wrong too, undo them first, or in the same command. If they are right, add --with-shared, and then import their files again. Nothing was undone.`,
    )
  }
}

export function overlapped({ id }: { id: string }): ImportError {
  return new ImportError(
    `Import ${id} was undone while it ran, and some of its rows stand. Run "evenkeel imports undo ${id}" again.`,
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
