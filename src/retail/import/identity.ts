import { hash } from 'node:crypto'
import { type CloudEvent, type EventIdentity, formatTime } from 'evenkeel'
import { sourceOfBranch } from '../branches/source.js'
import type { ImportKind, ImportOptions } from './options.js'
import type { Row } from './rows.js'

// A row's identity comes from what it says, not from the file's name or bytes or the row's place.
// So a copy that was saved again, sorted or has grown brings the same events, and the inbox does the rest.
// All of this is part of the stored format: with other ids, old files would import twice.

/** A row with the id of its event. */
export interface IdentifiedRow extends Row {
  id: string
}

/** Equal for rows that say the same. */
export function contentHash(row: Row, kind: ImportKind): string {
  // A date-only movement stays the same row whichever time of day it is given.
  const micros = kind === 'counts' ? row.time.micros : (row.time.day?.start ?? row.time.micros)
  return hash(
    'sha256',
    [kind, row.branch, row.till, row.receipt, row.sku, row.quantity, micros].join('\n'),
  ).slice(0, 32)
}

/** Identical rows are separate sales, so each gets a number. They must all be among `rows`. */
export function* numberAlike(rows: Iterable<[content: string, row: Row]>): Iterable<IdentifiedRow> {
  const seen = new Map<string, number>()
  for (const [content, row] of rows) {
    const occurrence = (seen.get(content) ?? 0) + 1
    seen.set(content, occurrence)
    yield { ...row, id: `${content}-${occurrence}` }
  }
}

/** An import's id is the same for the same rows in any order. `sum` adds up their content hashes. */
export function importId(sum: bigint): string {
  return hash('sha256', sum.toString(16)).slice(0, 16)
}

export function rowIdentity({ branch, id }: { branch: string; id: string }): EventIdentity {
  return { source: `${sourceOfBranch(branch)}/imports`, id }
}

export function startEvent(id: string, rows: number): CloudEvent {
  return { specversion: '1.0', source: '/imports', id, type: 'ImportStarted', subject: id, data: { rows } }
}

export function rowEvent(
  row: IdentifiedRow,
  { as, skipShared }: ImportOptions,
  importid: string,
): CloudEvent {
  const { sku, branch, quantity, time, receipt } = row
  // Two imports that run at once each find a shared row new. Where no receipt says that it is one
  // sale, their events differ by this, so the second is kept as a conflict instead of passed over.
  const onlyIn = receipt || skipShared ? undefined : importid
  return {
    specversion: '1.0',
    ...rowIdentity(row),
    type: as === 'counts' ? 'StockCounted' : 'StockMovementRecorded',
    subject: sku,
    time: formatTime(time.micros),
    importid,
    data:
      as === 'counts' ? { branch, quantity } : { branch, delta: quantity, reason: reasonOf(row, as), onlyIn },
  }
}

/** One word, then the receipt if there is one. `findAlike` reads the receipt back from it. */
function reasonOf({ quantity, receipt }: Row, kind: Exclude<ImportKind, 'counts'>): string {
  const word = {
    sales: quantity.startsWith('-') ? 'sale' : 'return',
    receipts: 'receipt',
    movements: 'movement',
  }[kind]
  return receipt ? `${word} ${receipt}` : word
}
