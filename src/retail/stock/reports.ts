// Reports are worked out from the entries when they are asked for, so a late event corrects its own day.

import { formatTime, type Sql } from 'evenkeel'
import { z } from 'zod'

export const dailyTotal = z.object({
  sku: z.string(),
  branch: z.string(),
  day: z.string(),
  added: z.string().describe('The sum of the movements that raised the level.'),
  removed: z.string().describe('The sum of those that lowered it, without its sign.'),
  net: z.string(),
})

export const variance = z.object({
  sku: z.string(),
  branch: z.string(),
  time: z.string(),
  quantity: z.string().describe('What was counted.'),
  book: z.string().describe('What was on hand just before, by all that is known now.'),
  variance: z.string().describe('`quantity` less `book`.'),
  source: z.string(),
  id: z.string(),
})

export interface Period {
  days: string[]
  /** When each day starts, and then when the last has ended, in microseconds since 1970. */
  bounds: number[]
}

interface Query<Place> {
  sku?: string
  branch?: string
  period: Period
  after?: Place
  limit: number
}

/** The days on which each level moved. Movements that a count absorbed happened all the same, and are included. */
export function readDailyTotals(
  sql: Sql,
  { sku, branch, period: { days, bounds }, after = ['', '', ''], limit }: Query<[string, string, string]>,
): Promise<z.infer<typeof dailyTotal>[]> {
  // The bounds come from here, since the server's knowledge of zones may be older than this program's.
  return sql`
    select sku, branch, day, trim_scale(added)::text as added, trim_scale(added - net)::text as removed,
           trim_scale(net)::text as net
    from levels l, lateral (
      select (${days}::text[])[width_bucket(to_micros(dated_at), ${bounds}::float8[])] collate "C" as day,
             sum(greatest(quantity, 0)) as added, sum(quantity) as net
      from entries e
      where e.sku = l.sku and e.branch = l.branch and kind <> 'count'
        and dated_at >= from_micros(${bounds[0]}) and dated_at < from_micros(${bounds.at(-1)})
      group by 1
    ) totals
    where (${sku}::text is null or sku = ${sku}) and (${branch}::text is null or branch = ${branch})
      and sku >= ${after[0]} and (sku, branch, day) > (${after[0]}, ${after[1]}, ${after[2]})
    order by sku, branch, day limit ${limit}`
}

type CountPlace = [sku: string, branch: string, datedAt: number, number: number]

export async function readVariances(
  sql: Sql,
  { sku, branch, period: { bounds }, after = ['', '', 0, 0], limit }: Query<CountPlace>,
): Promise<(z.infer<typeof variance> & { place: CountPlace })[]> {
  const rows = await sql<Omit<z.infer<typeof variance>, 'time'> & { datedAt: number; number: number }>`
    select sku, branch, to_micros(dated_at) as "datedAt", number::float8, source, event_id as id,
           trim_scale(quantity)::text as quantity, trim_scale(book)::text as book,
           trim_scale(quantity - book)::text as variance
    from (
      select c.* from levels l, lateral (
        select * from entries e
        where e.sku = l.sku and e.branch = l.branch and kind = 'count'
          and dated_at >= from_micros(${bounds[0]}) and dated_at < from_micros(${bounds.at(-1)})
          and (l.sku, l.branch, dated_at, number) > (${after[0]}, ${after[1]}, from_micros(${after[2]}), ${after[3]})
        offset 0
      ) c
      where (${sku}::text is null or l.sku = ${sku}) and (${branch}::text is null or l.branch = ${branch})
        and l.sku >= ${after[0]} and counted_at >= from_micros(${bounds[0]})
      order by l.sku, l.branch, dated_at, number limit ${limit}
    ) counts, on_hand_before(sku, branch, dated_at, number) as book
    order by sku, branch, dated_at, counts.number`
  return rows.map(({ datedAt, number, ...row }) => ({
    ...row,
    time: formatTime(datedAt),
    place: [row.sku, row.branch, datedAt, number],
  }))
}
