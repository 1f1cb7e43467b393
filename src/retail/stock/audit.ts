// Works out every level anew, in SQL and so apart from the rules that kept it.

import type { Mismatch, Sql } from 'evenkeel'

const NAMED_LEVELS = 100

interface Row {
  sku: string
  branch: string
  stored: string
  derived: string
  count: number
}

export async function auditStock(sql: Sql): Promise<Mismatch[]> {
  return [...describe(await auditOnHand(sql)), ...describe(await auditPromises(sql))]
}

function auditOnHand(sql: Sql): Promise<Row[]> {
  return sql<Row>`
    with counts as (
      select distinct on (sku, branch) sku, branch, dated_at, phase, number, quantity from entries where kind = 'count'
      order by sku, branch, dated_at desc, number desc
    ), derived as (
      select sku, branch, count(*) as entry_count, sum(voided) as voided_count, max(c.dated_at) as counted_at,
             coalesce(max(c.quantity), 0) + coalesce(sum(e.quantity) filter (
               where c.number is null or (e.dated_at, e.phase, e.number) > (c.dated_at, c.phase, c.number)
             ), 0) as on_hand
      from (
        select sku, branch, dated_at, phase, number, quantity, 0 as voided from entries
        union all select sku, branch, dated_at, phase, number, 0, 1 from voided
      ) e left join counts c using (sku, branch)
      group by sku, branch
    )
    select sku, branch, count(*) over ()::float8,
           coalesce(trim_scale(l.on_hand) || ' on hand from ' || l.entry_count || ' entries', 'no level')
             || coalesce(', counted at ' || l.counted_at, '') as stored,
           coalesce(trim_scale(d.on_hand) || ' from ' || d.entry_count, 'none')
             || coalesce(', counted at ' || d.counted_at, '') as derived
    from levels l full join derived d using (sku, branch)
    where (l.on_hand, l.entry_count, l.voided_count, l.counted_at)
      is distinct from (coalesce(d.on_hand, 0), coalesce(d.entry_count, 0), coalesce(d.voided_count, 0), d.counted_at)
    order by sku, branch limit ${NAMED_LEVELS}`
}

function auditPromises(sql: Sql): Promise<Row[]> {
  return sql<Row>`
    select sku, branch, count(*) over ()::float8,
           format('%s reserved and %s in transit', trim_scale(sum(reserved)), trim_scale(sum(in_transit))) as stored,
           format('%s and %s', trim_scale(sum(held)), trim_scale(sum(sent))) as derived
    from (
      select sku, branch, reserved, in_transit, 0 as held, 0 as sent from levels where reserved <> 0 or in_transit <> 0
      union all select sku, branch, 0, 0, quantity, 0 from holds where state = 'held'
      union all select sku, to_branch, 0, 0, 0, in_transit from transfers where in_transit > 0
    ) parts
    group by sku, branch having (sum(reserved), sum(in_transit)) <> (sum(held), sum(sent))
    order by sku, branch limit ${NAMED_LEVELS}`
}

function describe(rows: readonly Row[]): Mismatch[] {
  const named = rows.map(({ sku, branch, stored, derived }) => ({
    subject: sku,
    message: `${sku} at ${branch} has ${stored}, and its history gives ${derived}.`,
  }))
  const more = (rows[0]?.count ?? 0) - rows.length
  return more > 0 ? [...named, { subject: 'levels', message: `Further levels that differ: ${more}.` }] : named
}
