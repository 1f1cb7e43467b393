import { hash, randomUUID } from 'node:crypto'
import { type CloudEvent, type EventIdentity, formatTime } from 'evenkeel'
import { sourceOfBranch } from '../branches/source.js'
import { rowAttributes } from '../stock/file-rows.js'
import type { ImportStep } from './ledger/stream.js'
import type { ImportKind, ImportOptions } from './options.js'
import type { Row } from './reading/rows.js'

// A row's identity comes from what it says, not from the file's name or bytes or the row's place.
// So a copy that was saved again, sorted or has grown brings the same events, and the inbox does the rest.
// All of this is part of the stored format: with other ids, old files would import twice.

/** A row with the id of its event. */
export interface IdentifiedRow extends Row {
  id: string
}

export type HashedRow = [content: string, row: Row]

export function digest(parts: readonly unknown[]): string {
  return hash('sha256', parts.join('\n')).slice(0, 32)
}

/** Equal for rows that say the same. */
export function contentHash(row: Row, kind: ImportKind): string {
  // A date-only movement stays the same row whichever time of day it is given.
  const micros = kind === 'counts' ? row.time.micros : (row.time.day?.start ?? row.time.micros)
  const said = [kind, row.branch, row.till, row.receipt, row.sku, row.quantity, micros]
  return digest(row.line ? [...said, row.line] : said)
}

/** Identical rows are separate sales, so each gets a number. They must all be among `rows`. */
export function* numberAlike(rows: Iterable<HashedRow>): Iterable<IdentifiedRow> {
  const seen = new Map<string, number>()
  const count = (what: string): number => {
    const occurrence = (seen.get(what) ?? 0) + 1
    seen.set(what, occurrence)
    return occurrence
  }
  for (const [content, row] of rows) {
    // One live event is one of them at most.
    const live = row.live && count(`${content} ${row.live.id}`) === 1 ? row.live : undefined
    yield { ...row, live, id: `${content}-${count(content)}` }
  }
}

/** A count cannot double, so each import brings its own, and undoing another cannot take it away. */
export function ownCount(row: Row, importId: string): IdentifiedRow {
  return { ...row, id: `${digest([importId, contentHash(row, 'counts')])}-1` }
}

/** An import's id is the same for the same rows in any order. `sum` adds up their content hashes. */
export function importId(sum: bigint): string {
  return digest([sum.toString(16)]).slice(0, 16)
}

/** A branch's own key may use that of its files. */
export function sourceOfImports(branch: string | null): string {
  return `${branch === null ? '' : sourceOfBranch(branch)}/imports`
}

/** The inbox never forgets, so a row that was undone comes again under another id. */
export function rowIdentity({ branch, id }: { branch: string; id: string }, undone = 0): EventIdentity {
  return { source: sourceOfImports(branch), id: undone > 0 ? `${id}.${undone}` : id }
}

export function rowIdOf({ id }: EventIdentity): string {
  return id.replace(/\.\d+$/, '')
}

/** That of the void with which an undo cancels a row's event. */
export function undoIdentity(branch: string, id: string): EventIdentity {
  return { source: `${sourceOfImports(branch)}/undo`, id }
}

/** Only rows of one series can be each other over again. */
export function seriesOf({ till }: Row, kind: ImportKind): string {
  return `${kind} ${till}`
}

/** Each run records its own steps. */
export function stepEvent(
  type: ImportStep['type'],
  { id: subject, branch }: { id: string; branch: string | null },
  more: object = {},
): CloudEvent {
  const source = sourceOfImports(branch)
  return { specversion: '1.0', source, id: randomUUID(), type, subject, data: { branch, ...more } }
}

export function rowEvent(
  row: IdentifiedRow,
  { as, skipShared }: ImportOptions,
  importid: string,
  undone = 0,
): CloudEvent {
  const { sku, branch, quantity, time, receipt } = row
  // Two imports that run at once each find a shared row new. Where no receipt says that it is one
  // sale, their events differ by this, so the second is kept as a conflict instead of passed over.
  const onlyIn = receipt || skipShared ? undefined : importid
  return {
    specversion: '1.0',
    ...rowIdentity(row, undone),
    type: as === 'counts' ? 'StockCounted' : 'StockMovementRecorded',
    subject: sku,
    time: formatTime(time.micros),
    ...rowAttributes(importid, {
      series: seriesOf(row, as),
      dateOnly: time.dateOnly,
      live: row.live,
    }),
    data:
      as === 'counts' ? { branch, quantity } : { branch, delta: quantity, reason: reasonOf(row, as), onlyIn },
  }
}

/** One word, then the receipt if there is one. The lookups read the receipt back from it. */
function reasonOf({ quantity, receipt }: Row, kind: ImportKind): string {
  const word = kind === 'sales' ? (quantity.startsWith('-') ? 'sale' : 'return') : kind.slice(0, -1)
  return receipt ? `${word} ${receipt}` : word
}
