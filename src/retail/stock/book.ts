import type { Sql } from 'evenkeel'
import { formatQuantity, fromDecimal, type Quantity } from '../quantity.js'
import { type Book, type Decision, importIdOf, type Level, levelId } from './rules.js'
import type { StockEvent } from './stream.js'

/** Loads all that the rules need for these events. The engine holds their SKUs' locks. */
export async function loadBook(sql: Sql, events: readonly StockEvent[]): Promise<Book> {
  const levels = await loadLevels(sql, events)
  const counts = events.filter(
    ({ type, key, data, micros }) =>
      type === 'StockCounted' &&
      micros.occurred >= (levels.get(levelId(key, data.branch))?.countedAt ?? micros.occurred),
  )
  return { levels, movedAfter: await sumMovementsAfter(sql, counts) }
}

async function loadLevels(sql: Sql, events: readonly StockEvent[]): Promise<Map<string, Level>> {
  const wanted = [...new Map(events.map((event) => [levelId(event.key, event.data.branch), event])).values()]
  // `offset 0` keeps this a probe for each level, where a join might scan the table.
  const rows = await sql<Omit<Level, 'onHand'> & { onHand: string }>`
    select sku, branch, on_hand::text as "onHand", entry_count::float8 as "entryCount",
           coalesce(to_micros(counted_at), '-infinity') as "countedAt"
    from unnest(${wanted.map(({ key }) => key)}::text[], ${wanted.map(({ data }) => data.branch)}::text[]) as wanted (s, b),
    lateral (select * from levels where sku = s and branch = b offset 0) level`
  return new Map(
    rows.map((row) => [levelId(row.sku, row.branch), { ...row, onHand: fromDecimal(row.onHand) }]),
  )
}

async function sumMovementsAfter(
  sql: Sql,
  counts: readonly StockEvent[],
): Promise<Map<StockEvent, Quantity>> {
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

/** Rows go in sorted, so that neighbours find their index pages still in cache. */
export async function saveDecision(sql: Sql, { entries, levels }: Decision): Promise<void> {
  if (entries.length === 0) return
  await sql`
    insert into entries
      (sku, branch, dated_at, ingested_at, phase, number, kind, quantity, source, event_id, reason, flag, import_id)
    select sku, branch, from_micros(dated), from_micros(ingested), phase, number, kind, quantity, source, id, reason, flag, import
    from unnest(
      ${entries.map(({ event }) => event.key)}::text[],
      ${entries.map(({ event }) => event.data.branch)}::text[],
      ${entries.map(({ datedAt }) => datedAt)}::bigint[],
      ${entries.map(({ event }) => event.micros.ingested)}::bigint[],
      ${entries.map(({ phase }) => phase)}::smallint[],
      ${entries.map(({ number }) => number)}::bigint[],
      ${entries.map(({ kind }) => kind)}::text[],
      ${entries.map(({ quantity }) => formatQuantity(quantity))}::numeric[],
      ${entries.map(({ event }) => event.source)}::text[],
      ${entries.map(({ event }) => event.id)}::text[],
      ${entries.map(({ event }) => (event.type === 'StockCounted' ? null : event.data.reason))}::text[],
      ${entries.map(({ flag }) => flag)}::text[],
      ${entries.map(({ event }) => importIdOf(event))}::text[]
    ) as entry (sku, branch, dated, ingested, phase, number, kind, quantity, source, id, reason, flag, import)
    order by sku collate "C", branch collate "C"`
  await sql`
    insert into levels (sku, branch, on_hand, counted_at, entry_count)
    select sku, branch, on_hand, from_micros(counted), entry_count
    from unnest(
      ${levels.map(({ sku }) => sku)}::text[],
      ${levels.map(({ branch }) => branch)}::text[],
      ${levels.map(({ onHand }) => formatQuantity(onHand))}::numeric[],
      ${levels.map(({ countedAt }) => (Number.isFinite(countedAt) ? countedAt : null))}::bigint[],
      ${levels.map(({ entryCount }) => entryCount)}::bigint[]
    ) as level (sku, branch, on_hand, counted, entry_count)
    order by sku collate "C", branch collate "C"
    on conflict (sku, branch) do update
    set on_hand = excluded.on_hand, counted_at = excluded.counted_at, entry_count = excluded.entry_count`
}
