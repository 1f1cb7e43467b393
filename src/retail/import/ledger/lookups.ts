// What a file might double or misname. All times are microseconds since 1970.

import { formatTime, type Sql } from 'evenkeel'
import { formatQuantity } from '../../quantity.js'
import type { Answer, Asked, Found } from './checks.js'

type Question = Asked<'check-overlap'>
type Finding = Answer<'check-overlap'>
type Stored<Shown> = Omit<Shown, 'time'> & { time: number }

const MOST_FOR_A_ROW = 5
const MOST_SIBLINGS = 10_000
/** Those of an EAN are 13 or 14. */
const MOST_DIGITS = 18

export async function findLive(sql: Sql, spans: Question['spans']): Promise<Found | null> {
  // Through each branch's levels, because entries are indexed by SKU first.
  const [found] = await sql<Stored<Found>>`
      select b as branch, sku, live.*
      from unnest(
        ${spans.map(({ branch }) => branch)}::text[],
        ${spans.map(({ from }) => from)}::bigint[],
        ${spans.map(({ to }) => to)}::bigint[]
      ) as span (b, first, last)
      join levels l on l.branch = b,
      lateral (
        select to_micros(dated_at) as time, trim_scale(quantity)::text as quantity, source, event_id as id from entries e
        where e.sku = l.sku and e.branch = b and dated_at between from_micros(first) and from_micros(last)
          and kind <> 'count' and import_id is null
        limit 1
      ) live
      limit 1`
  return found ? withTime(found) : null
}

/**
 * An imported movement that one of these rows seems to repeat under another identity: with the
 * same SKU, branch and quantity, and changed only as saving or reading a file another way changes it.
 */
export async function findAlike(sql: Sql, rows: Question['rows']): Promise<Finding['alike']> {
  const found = await sql<Stored<Finding['alike'][number]>>`
    select s as sku, b as branch, place::int - 1 as row, alike.*
    from unnest(
      ${rows.map(({ sku }) => sku)}::text[],
      ${rows.map(({ branch }) => branch)}::text[],
      ${rows.map(({ time }) => time)}::bigint[],
      ${rows.map(({ quantity }) => formatQuantity(quantity))}::numeric[],
      ${rows.map(({ receipt }) => receipt)}::text[],
      ${rows.map(({ dateOnly }) => dateOnly)}::boolean[],
      ${rows.map(({ liveId }) => liveId)}::text[],
      ${rows.map(({ series }) => series)}::text[],
      ${rows.map(({ anyDay }) => anyDay)}::boolean[]
    ) with ordinality as wanted (s, b, micros, q, receipt, undated, row_live_id, row_series, any_day, place),
    from_micros(micros) as at,
    make_interval(hours => case when any_day then 31 * 24 else 24 end) as reach,
    lateral (
      select to_micros(dated_at) as time, trim_scale(quantity)::text as quantity, source, event_id as id, import_id as "importId"
      from entries,
           coalesce(substring(reason from ' (.*)'), '') as its_receipt,
           abs(floor(extract(epoch from dated_at) / 60) - floor(extract(epoch from at) / 60)) as minutes_apart
      where sku = s and branch = b and dated_at > at - reach and dated_at < at + reach
        and quantity = q and kind = 'movement' and series = row_series and import_id is not null
        and case
          -- The receipt column came or went.
          when its_receipt <> receipt then ('' in (its_receipt, receipt) or live_id = row_live_id) and minutes_apart = 0
          -- Another of several identical ones.
          when dated_at = at then false
          when any_day then true
          -- The time column came or went.
          when date_only <> undated then date_only = (dated_at < at)
          -- A workbook's cells are read to the second.
          when date_trunc('second', dated_at + interval '0.5 s') = at or date_trunc('second', at + interval '0.5 s') = dated_at
            then true
          -- Another zone, or the seconds were lost.
          when receipt <> '' then minutes_apart <= 15 * 60 and minutes_apart % 15 = 0
          else minutes_apart = 0 and 0 in (extract(second from dated_at), extract(second from at))
        end
      limit ${MOST_FOR_A_ROW}
    ) alike`
  return found.map(withTime)
}

/** The imported movements that differ from one of these rows in quantity or id at most. */
export async function findSiblings(sql: Sql, rows: Question['rows']): Promise<Finding['siblings']> {
  const found = await sql<Stored<Finding['siblings'][number]>>`
    select s as sku, b as branch, place::int - 1 as row, sibling.*
    from (
      select distinct on (s, b, micros, receipt, row_series) * from unnest(
        ${rows.map(({ sku }) => sku)}::text[],
        ${rows.map(({ branch }) => branch)}::text[],
        ${rows.map(({ time }) => time)}::bigint[],
        ${rows.map(({ receipt }) => receipt)}::text[],
        ${rows.map(({ series }) => series)}::text[]
      ) with ordinality as wanted (s, b, micros, receipt, row_series, place)
    ) wanted, lateral (
      select to_micros(dated_at) as time, trim_scale(quantity)::text as quantity, source, event_id as id,
             import_id as "importId"
      from entries
      where sku = s and branch = b and dated_at = from_micros(micros) and kind = 'movement' and series = row_series
        and import_id is not null and coalesce(substring(reason from ' (.*)'), '') = receipt
      offset 0
    ) sibling
    limit ${MOST_SIBLINGS}`
  return found.map(withTime)
}

/** For each role, one all-digit code that has no entries, though it has some with zeros in front. */
export function findPadded(
  sql: Sql,
  levels: Question['levels'],
  anyBranch: boolean,
): Promise<Finding['padded']> {
  // By `min`, since with skewed statistics an `exists` would scan the table for each code.
  return sql`
    with wanted as (
      select distinct * from unnest(${levels.map(({ sku }) => sku)}::text[], ${levels.map(({ branch }) => branch)}::text[]) as wanted (s, b)
    ), written as materialized (
      select distinct 'sku' as role, s as code, case when not ${anyBranch} then b end as within from wanted where s ~ '^[1-9][0-9]*$'
      union all
      select distinct 'branch', b, null from wanted where ${anyBranch} and b ~ '^[1-9][0-9]*$'
    ), in_use as (
      select role, code, within, max(spelling collate "C") as known
      from written, generate_series(length(code), ${MOST_DIGITS}) as width, lpad(code, width, '0') as spelling
      where case role
        when 'sku' then (
          select min(branch) from levels where sku = spelling and (within is null or branch = within) and entry_count > voided_count
        )
        else (select min(sku) from levels where branch = spelling and entry_count > voided_count)
      end is not null
      group by role, code, within
    )
    select distinct on (role) role, code as written, known from in_use where known <> code order by role, code`
}

function withTime<Row extends { time: number }>(row: Row): Omit<Row, 'time'> & { time: string } {
  return { ...row, time: formatTime(row.time) }
}
