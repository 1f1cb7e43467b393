// What an import asks of the ledger. All times are microseconds since 1970.

import { formatTime, type Sql } from 'evenkeel'
import { formatQuantity, type Quantity } from '../quantity.js'

interface Dated {
  sku: string
  branch: string
  time: number
}

export interface Found {
  sku: string
  branch: string
  time: string
}

type Standing = 'new' | 'absorbed' | 'counted-that-day'

export async function standToCounts(
  sql: Sql,
  rows: readonly (Dated & { dayEnd?: number })[],
): Promise<Standing[]> {
  const found = await sql<{ standing: Standing }>`
    select case when next_count is null then 'new'
                when next_count < from_micros(day_end) then 'counted-that-day'
                else 'absorbed' end as standing
    from unnest(
      ${rows.map(({ sku }) => sku)}::text[], ${rows.map(({ branch }) => branch)}::text[],
      ${rows.map(({ time }) => time)}::bigint[], ${rows.map(({ dayEnd }) => dayEnd)}::bigint[]
    ) with ordinality as wanted (s, b, micros, day_end, place),
    lateral (
      select min(dated_at) as next_count from entries
      where sku = s and branch = b and kind = 'count' and dated_at >= from_micros(micros)
    ) count
    order by place`
  return found.map(({ standing }) => standing)
}

export async function findLive(
  sql: Sql,
  spans: readonly { branch: string; from: number; to: number }[],
): Promise<Found | null> {
  // Through each branch's levels, because entries are indexed by SKU first.
  return first(
    await sql<Dated>`
      select b as branch, sku, time
      from unnest(
        ${spans.map(({ branch }) => branch)}::text[],
        ${spans.map(({ from }) => from)}::bigint[],
        ${spans.map(({ to }) => to)}::bigint[]
      ) as span (b, first, last)
      join levels l on l.branch = b,
      lateral (
        select to_micros(dated_at) as time from entries e
        where e.sku = l.sku and e.branch = b and dated_at between from_micros(first) and from_micros(last)
          and kind <> 'count' and import_id is null
        limit 1
      ) live
      limit 1`,
  )
}

/**
 * An imported movement that one of these rows seems to repeat under another identity: with the
 * same SKU, branch and quantity, and changed only as saving or reading a file another way changes it.
 */
export async function findAlike(
  sql: Sql,
  rows: readonly (Dated & { quantity: Quantity; receipt: string })[],
): Promise<Found | null> {
  return first(
    await sql<Dated>`
      select s as sku, b as branch, time
      from unnest(
        ${rows.map(({ sku }) => sku)}::text[],
        ${rows.map(({ branch }) => branch)}::text[],
        ${rows.map(({ time }) => time)}::bigint[],
        ${rows.map(({ quantity }) => formatQuantity(quantity))}::numeric[],
        ${rows.map(({ receipt }) => receipt)}::text[]
      ) as wanted (s, b, micros, q, receipt),
      from_micros(micros) as at,
      lateral (
        select to_micros(dated_at) as time
        from entries,
             coalesce(substring(reason from ' (.*)'), '') as its_receipt,
             abs(floor(extract(epoch from dated_at) / 60) - floor(extract(epoch from at) / 60)) as minutes_apart
        where sku = s and branch = b and dated_at between at - interval '15 hours' and at + interval '15 hours'
          and quantity = q and kind = 'movement' and import_id is not null
          and case
            -- The receipt column came or went.
            when its_receipt <> receipt then '' in (its_receipt, receipt) and minutes_apart = 0
            -- Another till's row, or another of several identical ones.
            when dated_at = at then false
            -- Another zone, or the seconds were lost.
            when receipt <> '' then minutes_apart % 15 = 0
            else minutes_apart = 0 and 0 in (extract(second from dated_at), extract(second from at))
          end
        limit 1
      ) alike
      limit 1`,
  )
}

function first([found]: Dated[]): Found | null {
  return found ? { ...found, time: formatTime(found.time) } : null
}
