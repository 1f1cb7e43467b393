import type { Mismatch, Sql } from 'evenkeel'

const NAMED_LEVELS = 100

interface Row {
  sku: string
  branch: string
  stored: string
  derived: string
  count: number
}

/** Works out every level anew from its history, in SQL and so apart from the rules that kept it. */
export async function auditLevels(sql: Sql): Promise<Mismatch[]> {
  const rows = await sql<Row>`
    with counts as (
      select distinct on (sku, branch) sku, branch, dated_at, phase, number, quantity from entries where kind = 'count'
      order by sku, branch, dated_at desc, number desc
    ), derived as (
      select sku, branch, count(*) as entry_count, max(c.dated_at) as counted_at,
             coalesce(max(c.quantity), 0) + coalesce(sum(e.quantity) filter (
               where c.number is null or (e.dated_at, e.phase, e.number) > (c.dated_at, c.phase, c.number)
             ), 0) as on_hand
      from entries e left join counts c using (sku, branch)
      group by sku, branch
    )
    select sku, branch, count(*) over ()::float8,
           coalesce(trim_scale(l.on_hand) || ' on hand from ' || l.entry_count || ' entries', 'no level')
             || coalesce(', counted at ' || l.counted_at, '') as stored,
           coalesce(trim_scale(d.on_hand) || ' from ' || d.entry_count, 'none')
             || coalesce(', counted at ' || d.counted_at, '') as derived
    from levels l full join derived d using (sku, branch)
    where (l.on_hand, l.entry_count, l.counted_at) is distinct from (d.on_hand, d.entry_count, d.counted_at)
    order by sku, branch limit ${NAMED_LEVELS}`
  const named = rows.map(({ sku, branch, stored, derived }) => ({
    subject: sku,
    message: `${sku} at ${branch} has ${stored}, and its history gives ${derived}.`,
  }))
  const more = (rows[0]?.count ?? 0) - rows.length
  return more > 0 ? [...named, { subject: 'levels', message: `Further levels that differ: ${more}.` }] : named
}
