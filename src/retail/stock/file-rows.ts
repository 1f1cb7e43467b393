// A file's row is an event like any other, with a few extension attributes. An event without them is live.

import type { EventIdentity } from 'evenkeel'
import { branchOfSource } from '../branches/source.js'
import type { Quantity } from '../quantity.js'
import type { StockEvent } from './stream.js'

/** Two clocks may differ by this much, in microseconds, and neither is wrong. */
export const CLOCK_TOLERANCE = 60e6
/** How far apart a row and its live event are looked for. The row may have only a date. */
export const TWIN_WINDOW = 36 * 3600e6
/** They are indexed. */
export const LONGEST_ID = 256

/** The live event that a row says it is. A file seldom names the source. */
export interface LiveName {
  readonly id: string
  readonly source?: string | null
}

export interface Sale {
  readonly branch: string
  readonly quantity: Quantity
  readonly datedAt: number
}

export function rowAttributes(
  importid: string,
  { series, dateOnly, live }: { series: string; dateOnly?: boolean; live?: LiveName },
): object {
  return {
    importid,
    importseries: series,
    dateonly: dateOnly || undefined,
    liveid: live?.id,
    livesource: live?.source,
  }
}

export function seriesOfRow({ attributes }: StockEvent): string | undefined {
  return idOf(attributes.importseries)
}

export function importIdOf({ attributes }: StockEvent): string | undefined {
  return idOf(attributes.importid)
}

export function hasDateOnly(event: StockEvent): boolean {
  return event.attributes.dateonly === true && importIdOf(event) !== undefined
}

export function liveNameOf(event: StockEvent): LiveName | undefined {
  const id = idOf(event.attributes.liveid)
  if (id === undefined || event.type !== 'StockMovementRecorded' || !importIdOf(event)) return undefined
  return { id, source: idOf(event.attributes.livesource) }
}

function idOf(value: unknown): string | undefined {
  return typeof value === 'string' && value.length <= LONGEST_ID ? value : undefined
}

/**
 * Whether a row and a live entry of the same level are one sale. Ids are unique only within a source,
 * and a file's may be mere row numbers, so where the row names no source the rest has to agree.
 */
export function areTwins(name: LiveName, row: Sale, live: Sale & EventIdentity): boolean {
  const apart = Math.abs(row.datedAt - live.datedAt)
  if (name.id !== live.id || apart > TWIN_WINDOW) return false
  if (name.source) return name.source === live.source
  const ofWholeBranch = live.source.lastIndexOf('/') === '/branches'.length && branchOfSource(live.source)
  const telling = ofWholeBranch === row.branch && !/^\d{1,5}$/.test(name.id)
  return row.quantity === live.quantity && (apart <= CLOCK_TOLERANCE || telling)
}
