// What a file might double or misname. All times are microseconds since 1970.

import { formatTime, type Sql } from 'evenkeel'
import { formatQuantity } from '../../quantity.js'
import type { Answer, Asked, Found } from './checks.js'

type Question = Asked<'check-overlap'>
type Finding = Answer<'check-overlap'>
type Stored<Shown> = Omit<Shown, 'time'> & { time: number }

const MOST_SIBLINGS = 10_000
/** Those of an EAN are 13 or 14. */
const MOST_DIGITS = 18

export async function findLive(sql: Sql, spans: Question['spans']): Promise<Found | null> {
  // Through each branch's levels, because entries are indexed by SKU first.
  return first(
    await sql<Stored<Found>>`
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
      limit 1`,
  )
}

/**
 * An imported movement that one of these rows seems to repeat under another identity: with the
 * same SKU, branch and quantity, and changed only as saving or reading a file another way changes it.
 */
export async function findAlike(sql: Sql, rows: Question['rows']): Promise<Found | null> {
  return first(
    await sql<Stored<Found>>`
      select s as sku, b as branch, alike.*
      from unnest(
        ${rows.map(({ sku }) => sku)}::text[],
        ${rows.map(({ branch }) => branch)}::text[],
        ${rows.map(({ time }) => time)}::bigint[],
        ${rows.map(({ quantity }) => formatQuantity(quantity))}::numeric[],
        ${rows.map(({ receipt }) => receipt)}::text[]
      ) as wanted (s, b, micros, q, receipt),
      from_micros(micros) as at,
      lateral (
        select to_micros(dated_at) as time, trim_scale(quantity)::text as quantity, source, event_id as id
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
            -- A workbook's cells are read to the second.
            when date_trunc('second', dated_at + interval '0.5 s') = at or date_trunc('second', at + interval '0.5 s') = dated_at
              then true
            -- Another zone, or the seconds were lost.
            when receipt <> '' then minutes_apart % 15 = 0
            else minutes_apart = 0 and 0 in (extract(second from dated_at), extract(second from at))
          end
        limit 1
      ) alike
      limit 1`,
  )
}

/** The imported movements that differ from one of these rows in quantity or till at most. */
export async function findSiblings(sql: Sql, rows: Question['rows']): Promise<Finding['siblings']> {
  const found = await sql<Stored<Finding['siblings'][number]>>`
    select s as sku, b as branch, place::int - 1 as row, sibling.*
    from (
      select distinct on (s, b, micros, receipt) * from unnest(
        ${rows.map(({ sku }) => sku)}::text[],
        ${rows.map(({ branch }) => branch)}::text[],
        ${rows.map(({ time }) => time)}::bigint[],
        ${rows.map(({ receipt }) => receipt)}::text[]
      ) with ordinality as wanted (s, b, micros, receipt, place)
    ) wanted, lateral (
      select to_micros(dated_at) as time, trim_scale(quantity)::text as quantity, source, event_id as id,
             import_id as "importId"
      from entries
      where sku = s and branch = b and dated_at = from_micros(micros) and kind = 'movement' and import_id is not null
        and coalesce(substring(reason from ' (.*)'), '') = receipt
      offset 0
    ) sibling
    limit ${MOST_SIBLINGS}`
  return found.map((sibling) => ({ ...sibling, time: formatTime(sibling.time) }))
}

/** For each role, one all-digit code that has no entries, though it has some with zeros in front. */
export function findPadded(
  sql: Sql,
  levels: Question['levels'],
  anyBranch: boolean,
): Promise<Finding['padded']> {
  return sql`
    with wanted as (
      select distinct * from unnest(${levels.map(({ sku }) => sku)}::text[], ${levels.map(({ branch }) => branch)}::text[]) as wanted (s, b)
    )
    (select 'sku' as role, s as written, known
     from wanted, generate_series(length(s) + 1, ${MOST_DIGITS}) as width, lpad(s, width, '0') as known
     where case when s !~ '^[1-9][0-9]*$' or exists (select from entries where sku = s and branch = b offset 0) then false
                else exists (select from entries where sku = known and (${anyBranch} or branch = b) offset 0)
                  and not exists (select from entries where sku = s and (${anyBranch} or branch = b) offset 0) end
     limit 1)
    union all
    (select 'branch', b, known
     from (select distinct b from wanted where ${anyBranch} and b ~ '^[1-9][0-9]*$') branches,
          generate_series(length(b) + 1, ${MOST_DIGITS}) as width, lpad(b, width, '0') as known,
          lateral (
            select array_agg(code) as in_use from unnest(array[b, known]) as code
            where exists (
              select from levels l where l.branch = code
                and exists (select from entries e where e.sku = l.sku and e.branch = l.branch offset 0)
              offset 0
            )
          ) found
     where in_use = array[known]
     limit 1)`
}

function first([found]: Stored<Found>[]): Found | null {
  return found ? { ...found, time: formatTime(found.time) } : null
}
