// How rows stand to the ledger. All times are microseconds since 1970.

import { type Engine, formatTime, type Sql } from 'evenkeel'
import { formatQuantity } from '../../quantity.js'
import { stockConsumer } from '../../stock/consumer.js'
import { entryName, isLiveMovement, type KnownEntry } from '../../stock/corrections/rules.js'
import { findEntries } from '../../stock/corrections/search.js'
import { areTwins, TWIN_WINDOW } from '../../stock/file-rows.js'
import { rowIdentity, undoIdentity } from '../identity.js'
import type { Answer, Asked, Standing } from './checks.js'

type Row = Asked<'check-rows'>['rows'][number]

export async function standingsOf(
  engine: Engine,
  { rows, counts }: Asked<'check-rows'>,
): Promise<Standing[]> {
  const earlier = await findEarlier(engine, rows)
  return engine.read(stockConsumer, async (sql) => {
    const standings = await standToCounts(sql, rows, counts)
    const live = await standToLive(sql, rows)
    return earlier.map(({ imported, undone }, index) => ({
      standing: imported ? 'imported' : (standings[index] ?? 'new'),
      undone: undone || undefined,
      ...live[index],
    }))
  })
}

/** The inbox alone tells. A row that someone voided by itself counts as imported, so that its file cannot bring it back. */
async function findEarlier(
  engine: Engine,
  rows: readonly Row[],
): Promise<{ imported: boolean; undone: number }[]> {
  const states = rows.map(({ branch, id }) => ({ branch, id, imported: false, undone: 0 }))
  for (let open = states; open.length > 0; ) {
    const sent = await engine.settled(open.map((row) => rowIdentity(row, row.undone)))
    const imported = open.filter((_, index) => sent[index])
    const undone = await engine.settled(
      imported.map((row) => undoIdentity(row.branch, rowIdentity(row, row.undone).id)),
    )
    imported.forEach((row, index) => {
      if (undone[index]) row.undone++
      else row.imported = true
    })
    open = imported.filter((row) => !row.imported)
  }
  return states
}

async function standToCounts(
  sql: Sql,
  rows: readonly Row[],
  counts: boolean,
): Promise<Standing['standing'][]> {
  // A count includes the movements of its instant, and replaces an earlier count of it.
  const found = await sql<Pick<Standing, 'standing'>>`
    select case when next.dated_at < from_micros(day_end) then 'same-day'
                when ${counts} and (
                  select bool_or(date_only) from entries
                  where sku = s and branch = b and dated_at > at - interval '24 hours' and dated_at <= at
                ) then 'same-day'
                when ${counts} and next.quantity = 0 and next.import_id is not null and next.dated_at < at + interval '24 hours'
                  then 'zeroed'
                when next.dated_at is null then 'new'
                else 'absorbed' end as standing
    from unnest(
      ${rows.map(({ sku }) => sku)}::text[], ${rows.map(({ branch }) => branch)}::text[],
      ${rows.map(({ time }) => time)}::bigint[], ${rows.map(({ dayEnd }) => dayEnd)}::bigint[]
    ) with ordinality as wanted (s, b, micros, day_end, place)
    cross join from_micros(micros) as at
    left join lateral (
      select dated_at, quantity, import_id from entries
      where sku = s and branch = b and kind = 'count' and dated_at >= from_micros(micros + ${counts ? 1 : 0})
      order by dated_at limit 1
    ) next on true
    order by place`
  return found.map(({ standing }) => standing)
}

async function standToLive(sql: Sql, rows: readonly Row[]): Promise<Pick<Standing, 'cameLive' | 'unlike'>[]> {
  const sought = rows.flatMap(({ sku, branch, live, time: micros }) =>
    live ? [{ sku, branch, id: live.id, near: { micros, within: TWIN_WINDOW } }] : [],
  )
  const named = new Map<string, KnownEntry[]>()
  for (const entry of (await findEntries(sql, sought)).filter(isLiveMovement)) {
    const name = entryName(entry.sku, entry.branch, entry.id)
    named.set(name, [...(named.get(name) ?? []), entry])
  }

  return rows.map(({ sku, branch, quantity, time, live }) => {
    if (!live) return {}
    const namesakes = named.get(entryName(sku, branch, live.id)) ?? []
    const row = { branch, quantity, datedAt: time }
    const twin = namesakes.find((entry) => areTwins(live, row, entry))
    if (twin?.quantity === quantity) return { cameLive: true }
    // A named source rules out another's event, unless that agrees with the row in all else.
    const mayBeIt = (entry: KnownEntry) =>
      live.source ? areTwins({ id: live.id }, row, entry) : Math.abs(entry.datedAt - time) <= TWIN_WINDOW
    const unlike = twin ?? namesakes.find(mayBeIt)
    return {
      cameLive: twin && true,
      unlike: unlike && {
        ...unlike,
        time: formatTime(unlike.datedAt),
        quantity: formatQuantity(unlike.quantity),
      },
    }
  })
}

export function readMoved(
  sql: Sql,
  levels: Asked<'check-levels'>['levels'],
): Promise<Answer<'check-levels'>['levels']> {
  return sql`
    select coalesce((select on_hand from levels where sku = s and branch = b), 0)::text as "onHand", (
             select coalesce(sum(quantity), 0) from entries
             where sku = s and branch = b and dated_at > from_micros(since) and kind <> 'count'
           )::text as moved
    from unnest(
      ${levels.map(({ sku }) => sku)}::text[], ${levels.map(({ branch }) => branch)}::text[],
      ${levels.map(({ since }) => since)}::bigint[]
    ) with ordinality as wanted (s, b, since, place)
    order by place`
}
