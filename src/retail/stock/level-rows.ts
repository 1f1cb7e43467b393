// A batch's levels on their way from and to their table. The engine holds their SKUs' locks in between.

import type { Sql } from 'evenkeel'
import { formatQuantity, fromDecimal } from '../quantity.js'
import type { Level } from './ledger.js'

export type LevelName = Pick<Level, 'sku' | 'branch'>

type Row = [
  place: number,
  row: string,
  onHand: string,
  reserved: string,
  inTransit: string,
  countedAt: number | null,
  entryCount: number,
  voidedCount: number,
  hasLiveIds: boolean,
]

/** Those that exist, under the same ids. */
export async function loadLevels(
  sql: Sql,
  wanted: ReadonlyMap<string, LevelName>,
): Promise<Map<string, Level>> {
  const [ids, names] = [[...wanted.keys()], [...wanted.values()]]
  // `offset 0` keeps this a probe for each level, where a join might scan the table.
  const [found] = await sql<{ rows: Row[] | null }>`
    select json_agg(json_build_array(
      place - 1, ctid, on_hand::text, reserved::text, in_transit::text, to_micros(counted_at), entry_count, voided_count, has_live_ids
    )) as rows
    from unnest(${names.map(({ sku }) => sku)}::text[], ${names.map(({ branch }) => branch)}::text[])
      with ordinality as wanted (s, b, place),
    lateral (select ctid, * from levels where sku = s and branch = b offset 0) level`
  const levels = new Map<string, Level>()
  for (const [
    place,
    row,
    onHand,
    reserved,
    inTransit,
    countedAt,
    entryCount,
    voidedCount,
    hasLiveIds,
  ] of found?.rows ?? []) {
    const { sku, branch } = names[place] as LevelName
    levels.set(ids[place] as string, {
      sku,
      branch,
      onHand: fromDecimal(onHand),
      reserved: fromDecimal(reserved),
      inTransit: fromDecimal(inTransit),
      countedAt: countedAt ?? Number.NEGATIVE_INFINITY,
      entryCount,
      voidedCount,
      hasLiveIds,
      row,
    })
  }
  return levels
}

/** An upsert would look each row up again and lock it first, which takes twice as long as this. */
export async function saveLevels(sql: Sql, changed: readonly Level[]): Promise<void> {
  if (changed.length === 0) return
  const stored = changed.filter(({ row }) => row)
  const added = changed.filter(({ row }) => !row)
  // `unnest` fills a short array with nulls, so each level sends either its name or its row.
  const levels = [...added, ...stored]
  const [saved] = await sql<{ updated: number }>`
    with level as (
      select * from unnest(
        ${added.map(({ sku }) => sku)}::text[],
        ${added.map(({ branch }) => branch)}::text[],
        ${levels.map(({ row }) => row ?? '(0,0)')}::tid[],
        ${levels.map(({ onHand }) => formatQuantity(onHand))}::numeric[],
        ${levels.map(({ reserved }) => formatQuantity(reserved))}::numeric[],
        ${levels.map(({ inTransit }) => formatQuantity(inTransit))}::numeric[],
        ${levels.map(({ countedAt }) => (Number.isFinite(countedAt) ? countedAt : null))}::bigint[],
        ${levels.map(({ entryCount }) => entryCount)}::bigint[],
        ${levels.map(({ voidedCount }) => voidedCount)}::bigint[],
        ${levels.map(({ hasLiveIds }) => Number(hasLiveIds))}::boolean[]
      ) as given (s, b, tid, on_hand, reserved, in_transit, counted, entry_count, voided_count, has_live_ids)
    ), added as (
      insert into levels (sku, branch, on_hand, reserved, in_transit, counted_at, entry_count, voided_count, has_live_ids)
      select s, b, on_hand, reserved, in_transit, from_micros(counted), entry_count, voided_count, has_live_ids
      from level where s is not null order by s collate "C", b collate "C"
    ), updated as (
      update levels
      set (on_hand, reserved, in_transit, counted_at, entry_count, voided_count, has_live_ids) =
          (l.on_hand, l.reserved, l.in_transit, from_micros(counted), l.entry_count, l.voided_count, l.has_live_ids)
      from level l where s is null and ctid = tid
      returning 1
    )
    select count(*)::int as updated from updated`
  if (saved?.updated !== stored.length)
    throw new Error('A level was changed outside the engine during its batch.')
}
