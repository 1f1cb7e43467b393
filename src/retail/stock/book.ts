import type { Sql } from 'evenkeel'
import { formatQuantity, fromDecimal, type Quantity } from '../quantity.js'
import { loadCorrections, saveVoided } from './corrections/book.js'
import { hasDateOnly, importIdOf, liveNameOf, seriesOfRow } from './file-rows.js'
import { loadHolds, saveHolds } from './holds/book.js'
import { holdNameOf, isHoldEvent } from './holds/rules.js'
import { type Ledger, levelId } from './ledger.js'
import { type LevelName, loadLevels, saveLevels } from './level-rows.js'
import type { Book, Decision } from './rules.js'
import type { StockEvent, StockEventOf } from './stream.js'
import { loadTransfers, saveTransfers } from './transfers/book.js'
import { isTransferEvent, transferNameOf } from './transfers/rules.js'

type Count = StockEventOf<'StockCounted'>

/** Loads all that the rules need for these events. The engine holds their SKUs' locks. */
export async function loadBook(sql: Sql, events: readonly StockEvent[]): Promise<Book> {
  const holds = await loadHolds(sql, events.filter(isHoldEvent).map(holdNameOf))
  const transfers = await loadTransfers(sql, events.filter(isTransferEvent).map(transferNameOf))

  const wanted = new Map<string, LevelName>()
  const want = (sku: string, branch: string) => wanted.set(levelId(sku, branch), { sku, branch })
  for (const { key, data } of events) {
    if ('branch' in data) want(key, data.branch)
    else if ('from' in data) for (const branch of [data.from, data.to]) want(key, branch)
  }
  for (const { sku, from, to } of transfers) for (const branch of [from, to]) want(sku, branch)
  const levels = await loadLevels(sql, wanted)
  const { known, bases } = await loadCorrections(sql, events, levels)

  const mayBecomeLatest = ({ key, data, micros: { occurred } }: Count): boolean => {
    const id = levelId(key, data.branch)
    return bases.has(id) || occurred >= (levels.get(id)?.countedAt ?? occurred)
  }
  const counts = events.filter((event) => event.type === 'StockCounted').filter(mayBecomeLatest)
  return { levels, known, bases, holds, transfers, movedAfter: await sumMovementsAfter(sql, counts) }
}

async function sumMovementsAfter(sql: Sql, counts: readonly Count[]): Promise<Map<StockEvent, Quantity>> {
  if (counts.length === 0) return new Map()
  // Each count sums up to the next one of its level, and those sums add up from the end.
  // So a year of daily counts reads the history once, not once for each.
  const rows = await sql<{ moved: string }>`
    with counts as (
      select s, b, place, from_micros(micros) as since,
             lead(from_micros(micros), 1, 'infinity') over (partition by s, b order by micros, place) as until
      from unnest(
        ${counts.map(({ key }) => key)}::text[],
        ${counts.map(({ data }) => data.branch)}::text[],
        ${counts.map(({ micros }) => micros.occurred)}::bigint[]
      ) with ordinality as count (s, b, micros, place)
    )
    select (sum(moved) over (partition by s, b order by since desc, place desc))::text as moved
    from counts, lateral (
      select coalesce(sum(quantity), 0) as moved from entries
      where sku = s and branch = b and dated_at > since and dated_at <= until and kind <> 'count'
    ) stretch
    order by place`
  return new Map(rows.map(({ moved }, index) => [counts[index] as StockEvent, fromDecimal(moved)]))
}

export async function saveDecision(sql: Sql, { ledger, holds, transfers }: Decision): Promise<void> {
  await saveEntries(sql, ledger)
  await saveVoided(sql, ledger.voided)
  await saveLevels(sql, ledger.changedLevels)
  await saveHolds(sql, holds.changed)
  await saveTransfers(sql, transfers)
}

/** Rows go in sorted, so that neighbours find their index pages still in cache. */
async function saveEntries(sql: Sql, { entries }: Ledger): Promise<void> {
  if (entries.length === 0) return
  // `unnest` fills a short array with nulls, so a batch of live events sends none of the files' columns.
  const rows = entries.some(({ event }) => importIdOf(event)) ? entries.map(({ event }) => event) : []
  await sql`
    insert into entries (sku, branch, dated_at, ingested_at, phase, number, kind, quantity, source, event_id, reason, flag,
                         import_id, series, live_id, live_source, date_only)
    select sku, branch, from_micros(dated), from_micros(ingested), phase, number, kind, quantity, source, id, reason, flag,
           import, series, live_id, live_source, date_only is true
    from unnest(
      ${entries.map(({ event }) => event.key)}::text[],
      ${entries.map(({ branch }) => branch)}::text[],
      ${entries.map(({ datedAt }) => datedAt)}::bigint[],
      ${entries.map(({ event }) => event.micros.ingested)}::bigint[],
      ${entries.map(({ phase }) => phase)}::smallint[],
      ${entries.map(({ number }) => number)}::bigint[],
      ${entries.map(({ kind }) => kind)}::text[],
      ${entries.map(({ quantity }) => formatQuantity(quantity))}::numeric[],
      ${entries.map(({ event }) => event.source)}::text[],
      ${entries.map(({ event }) => event.id)}::text[],
      ${entries.map(({ reason }) => reason)}::text[],
      ${entries.map(({ flag }) => flag)}::text[],
      ${rows.map(importIdOf)}::text[],
      ${rows.map(seriesOfRow)}::text[],
      ${rows.map((row) => liveNameOf(row)?.id)}::text[],
      ${rows.map((row) => liveNameOf(row)?.source)}::text[],
      ${rows.map(hasDateOnly)}::boolean[]
    ) as entry (sku, branch, dated, ingested, phase, number, kind, quantity, source, id, reason, flag,
                import, series, live_id, live_source, date_only)
    order by sku collate "C", branch collate "C"`
}
