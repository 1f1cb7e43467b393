// When each branch last showed each sign of its health. A row only moves forward, so the order in
// which SKUs reach it makes no difference, to concurrent batches or to a replay.

import type { Sql } from 'evenkeel'
import { type Flag, hasWrongClock } from '../stock/dating.js'
import { importIdOf } from '../stock/file-rows.js'
import type { Ledger } from '../stock/ledger.js'
import type { StockEvent } from '../stock/stream.js'
import { branchOfSource } from './source.js'

export interface Signal {
  branch: string
  kind: 'heard' | Flag
  /** Of ingestion, since 1970. It is coarse, so that a busy branch's row is seldom written. */
  second: number
  /** That of a flagged event. */
  sku: string
}

const REPORTS = new Set(['StockMovementRecorded', 'StockCounted', 'StockAdjustmentRequested'])

/** The latest signal of each branch and kind in a batch. A refused event is heard too. */
export function signalsOf(events: readonly StockEvent[], { entries }: Ledger): Signal[] {
  const latest: Record<Signal['kind'], Map<string, Signal>> = {
    heard: new Map(),
    late: new Map(),
    'wrong-clock': new Map(),
  }
  function note(branch: string, kind: Signal['kind'], { key, micros }: StockEvent): void {
    const second = Math.floor(micros.ingested / 1e6)
    const sku = kind === 'heard' ? '' : key
    const known = latest[kind].get(branch)
    if (!known || second > known.second || (second === known.second && sortsAfter(sku, known.sku)))
      latest[kind].set(branch, { branch, kind, second, sku })
  }

  for (const event of events) {
    const sender = senderOf(event)
    if (sender === undefined) continue
    note(sender, 'heard', event)
    if (hasWrongClock(event)) note(sender, 'wrong-clock', event)
  }
  for (const { branch, flag, event } of entries) if (flag && !importIdOf(event)) note(branch, flag, event)
  return Object.values(latest).flatMap((signals) => [...signals.values()])
}

/** A web shop's reservation, an order's line and a file's row say nothing of a branch's link. */
function senderOf(event: StockEvent): string | undefined {
  if (importIdOf(event) !== undefined) return undefined
  const { source, type, data } = event
  return branchOfSource(source) ?? (REPORTS.has(type) && 'branch' in data ? data.branch : undefined)
}

/** By bytes, as the table compares them. */
function sortsAfter(a: string, b: string): boolean {
  return a !== b && Buffer.compare(Buffer.from(a), Buffer.from(b)) > 0
}

/** Other SKUs' batches share these rows. So it locks only those that move, in order, and should come last. */
export async function saveSignals(sql: Sql, signals: readonly Signal[]): Promise<void> {
  if (signals.length === 0) return
  await sql`
    insert into signals as known (branch, kind, at, sku)
    select b, k, to_timestamp(second), s
    from unnest(
      ${signals.map(({ branch }) => branch)}::text[],
      ${signals.map(({ kind }) => kind)}::text[],
      ${signals.map(({ second }) => second)}::float8[],
      ${signals.map(({ sku }) => sku)}::text[]
    ) as signal (b, k, second, s)
    where not exists (select from signals where (branch, kind) = (b, k) and (at, sku) >= (to_timestamp(second), s) offset 0)
    order by b collate "C", k collate "C"
    on conflict (branch, kind) do update set (at, sku) = (excluded.at, excluded.sku)
    where (known.at, known.sku) < (excluded.at, excluded.sku)`
}
