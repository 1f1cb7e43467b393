// Finding stored entries by their events' ids.

import type { Sql } from 'evenkeel'
import { fromDecimal } from '../../quantity.js'
import { levelId } from '../ledger.js'
import type { StockEvent } from '../stream.js'
import type { KnownEntry } from './rules.js'

export interface Sought {
  sku: string
  branch: string
  id: string
  /** Without it, the level's whole history is read. */
  near?: { micros: number; within: number }
}

interface Row extends Omit<KnownEntry, 'quantity' | 'live'> {
  quantity: string
  liveId?: string | null
  liveSource?: string | null
}

/**
 * The entries with these ids, voided or not, and perhaps some more. An index on ids would slow every
 * sale, so this reads each level's history around the dates.
 */
export async function findEntries(sql: Sql, sought: readonly Sought[]): Promise<KnownEntry[]> {
  if (sought.length === 0) return []
  const stretches = stretchesOf(sought)
  const finite = (micros: number) => (Number.isFinite(micros) ? micros : null)
  const rows = await sql<Row>`
    select sku, branch, kind, quantity::text, to_micros(dated_at) as "datedAt", phase, number::float8, source,
           event_id as id, import_id is not null as imported, live_id as "liveId", live_source as "liveSource",
           other_id is not null as voided
    from unnest(
      ${stretches.map(({ sku }) => sku)}::text[], ${stretches.map(({ branch }) => branch)}::text[],
      ${stretches.map(({ from }) => finite(from))}::bigint[], ${stretches.map(({ to }) => finite(to))}::bigint[]
    ) as stretch (s, b, first, last),
    lateral (
      select * from (select *, null as other_source, null as other_id from entries union all select * from voided) every
      where sku = s and branch = b
        and dated_at between coalesce(from_micros(first), '-infinity') and coalesce(from_micros(last), 'infinity')
      offset 0
    ) entry
    where event_id = any(${sought.map(({ id }) => id)}::text[])`
  return rows.map(toKnown)
}

/** Those that overlap become one, so that no entry is read twice. */
function stretchesOf(sought: readonly Sought[]): { sku: string; branch: string; from: number; to: number }[] {
  const all = sought.map(({ sku, branch, near: { micros, within } = { micros: 0, within: Infinity } }) => ({
    sku,
    branch,
    from: micros - within,
    to: micros + within,
  }))
  const latest = new Map<string, { to: number }>()
  return all
    .sort((a, b) => a.from - b.from || 0)
    .filter((stretch) => {
      const id = levelId(stretch.sku, stretch.branch)
      const before = latest.get(id)
      if (before && stretch.from <= before.to) before.to = Math.max(before.to, stretch.to)
      else latest.set(id, stretch)
      return latest.get(id) === stretch
    })
}

/** The rows of files that carry these live ids. */
export async function findRows(sql: Sql, live: readonly StockEvent[]): Promise<KnownEntry[]> {
  if (live.length === 0) return []
  const rows = await sql<Row>`
    select sku, branch, kind, quantity::text, to_micros(dated_at) as "datedAt", phase, number::float8, source,
           event_id as id, true as imported, live_id as "liveId", live_source as "liveSource", false as voided
    from unnest(${live.map(({ key }) => key)}::text[], ${live.map(({ id }) => id)}::text[]) as live (s, i),
    lateral (select * from entries where sku = s and live_id = i offset 0) entry`
  return rows.map(toKnown)
}

function toKnown({ quantity, liveId, liveSource, ...row }: Row): KnownEntry {
  return {
    ...row,
    quantity: fromDecimal(quantity),
    live: liveId == null ? undefined : { id: liveId, source: liveSource },
  }
}
