import type { Sql } from 'evenkeel'
import { fromDecimal } from '../../quantity.js'
import { importIdOf, liveNameOf, TWIN_WINDOW } from '../file-rows.js'
import { type Basis, type Level, levelId, NO_COUNT, type Voided } from '../ledger.js'
import type { StockEvent } from '../stream.js'
import type { KnownEntry } from './rules.js'
import { findEntries, findRows, type Sought } from './search.js'

/** The stored entries that a batch's events may be about, and the counts that their levels could fall back on. */
export async function loadCorrections(
  sql: Sql,
  events: readonly StockEvent[],
  levels: ReadonlyMap<string, Level>,
): Promise<{ known: KnownEntry[]; bases: Map<string, Basis[]> }> {
  const sought: Sought[] = []
  const mayLose = new Set<Level>()
  function seek(sku: string, branch: string, id: string, near: Sought['near']): void {
    const level = levels.get(levelId(sku, branch))
    if (!level) return
    sought.push({ sku, branch, id, near })
    mayLose.add(level)
  }
  for (const event of events) {
    if (event.type === 'StockEntryVoided') {
      const { branch, id, datedAt: micros } = event.data
      seek(event.key, branch, id, micros == null ? undefined : { micros, within: 0 })
    } else if (event.type === 'StockMovementRecorded') {
      const name = liveNameOf(event)
      if (name)
        seek(event.key, event.data.branch, name.id, { micros: event.micros.occurred, within: TWIN_WINDOW })
    }
  }

  // By SKU, since a transfer's receipt names no branch.
  const awaited = new Set([...levels.values()].filter(({ hasLiveIds }) => hasLiveIds).map(({ sku }) => sku))
  const live = events.filter((event) => awaited.has(event.key) && !importIdOf(event))
  const rows = (await findRows(sql, live)).filter(({ sku, branch }) => levels.has(levelId(sku, branch)))
  for (const { sku, branch } of rows) mayLose.add(levels.get(levelId(sku, branch)) as Level)
  const found = [...(await findEntries(sql, sought)), ...rows]
  const known = [
    ...new Map(found.map((one) => [`${levelId(one.sku, one.branch)}\n${one.number}`, one])).values(),
  ]
  return { known, bases: await loadBases(sql, [...mayLose], known) }
}

/** Taking away the latest count takes its variance off the level, and so on backwards. */
async function loadBases(
  sql: Sql,
  levels: readonly Level[],
  known: readonly KnownEntry[],
): Promise<Map<string, Basis[]>> {
  if (levels.length === 0) return new Map()
  const mayGo = new Map<string, number>()
  for (const { sku, branch, kind } of known)
    if (kind === 'count') mayGo.set(levelId(sku, branch), (mayGo.get(levelId(sku, branch)) ?? 0) + 1)

  const rows = await sql<{ counts: [datedAt: number, number: number, variance: string][] }>`
    select (
      select coalesce(json_agg(json_build_array(
        to_micros(dated_at), number,
        (case when may_go > 0 then quantity - on_hand_before(s, b, dated_at, number) else 0 end)::text
      ) order by dated_at desc, number desc), '[]')
      from (
        select * from entries where sku = s and branch = b and kind = 'count'
        order by dated_at desc, number desc limit may_go + 1
      ) latest
    ) as counts
    from unnest(
      ${levels.map(({ sku }) => sku)}::text[], ${levels.map(({ branch }) => branch)}::text[],
      ${levels.map(({ sku, branch }) => mayGo.get(levelId(sku, branch)) ?? 0)}::int[]
    ) with ordinality as level (s, b, may_go, place)
    order by place`

  return new Map(
    levels.map(({ sku, branch, onHand }, index) => {
      const bases: Basis[] = []
      for (const [datedAt, number, variance] of rows[index]?.counts ?? []) {
        bases.push({ datedAt, phase: 1, number, onHand })
        onHand -= fromDecimal(variance)
      }
      // It is right if no earlier count was left out, and out of reach if one was.
      return [levelId(sku, branch), [...bases, { ...NO_COUNT, onHand }]]
    }),
  )
}

/** They leave `entries`, so that whatever sums that table need not know of them. */
export async function saveVoided(sql: Sql, voided: readonly Voided[]): Promise<void> {
  if (voided.length === 0) return
  await sql`
    with gone as (
      delete from entries e
      using unnest(
        ${voided.map(({ level }) => level.sku)}::text[],
        ${voided.map(({ level }) => level.branch)}::text[],
        ${voided.map(({ place }) => place.datedAt)}::bigint[],
        ${voided.map(({ place }) => place.phase)}::smallint[],
        ${voided.map(({ place }) => place.number)}::bigint[],
        ${voided.map(({ other }) => other.source)}::text[],
        ${voided.map(({ other }) => other.id)}::text[]
      ) as given (s, b, micros, p, n, other_source, other_id)
      where e.ctid = (select ctid from entries where (sku, branch, dated_at, phase, number) = (s, b, from_micros(micros), p, n))
      returning e.*, other_source, other_id
    )
    insert into voided select * from gone`
}
