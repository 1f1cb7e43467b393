import { formatTime, limits, type Sql } from 'evenkeel'
import type { Routes } from 'evenkeel/server'
import { z } from 'zod'
import { code } from '../code.js'
import { instant } from '../instant.js'
import { stockConsumer } from '../stock/consumer.js'
import { rowIdentity } from './identity.js'

const row = z.object({
  id: z.string(),
  sku: code,
  branch: code,
  time: instant,
  dayEnd: instant
    .optional()
    .describe('Given for a row that has only a date, whose `time` is the start of that day.'),
})
const rowsRequest = z.object({ rows: z.array(row).max(limits.requestEvents) })
const rowsAnswer = z.object({
  rows: z.array(
    z
      .enum(['imported', 'counted-that-day', 'absorbed', 'new'])
      .describe(
        '`absorbed` is new, but a count comes after it. `counted-that-day` has only a date, on which there is a count.',
      ),
  ),
})

const span = z.object({ branch: code, from: instant, to: instant })
const liveRequest = z.object({ spans: z.array(span).max(limits.requestEvents) })
const liveAnswer = z.object({
  live: z.object({ branch: z.string(), sku: z.string(), time: z.string() }).nullable(),
})

export type RowsRequest = z.input<typeof rowsRequest>
export type RowsAnswer = z.infer<typeof rowsAnswer>
export type LiveRequest = z.input<typeof liveRequest>
export type LiveAnswer = z.infer<typeof liveAnswer>

/** What an import asks before it stores anything. Neither route changes the store. */
export const importRoutes: Routes = (api, engine) => {
  api.post(
    '/imports/check-rows',
    {
      schema: {
        summary: "How a file's rows stand to the ledger",
        body: rowsRequest,
        response: { 200: rowsAnswer },
      },
    },
    async ({ body: { rows } }) => {
      const imported = await engine.settled(rows.map(rowIdentity))
      const standings = await engine.read(stockConsumer, (sql) => standToCounts(sql, rows))
      return {
        rows: standings.map((standing, index) => (imported[index] ? ('imported' as const) : standing)),
      }
    },
  )

  api.post(
    '/imports/check-live',
    {
      schema: {
        summary: 'A live movement in the time that a file covers',
        body: liveRequest,
        response: { 200: liveAnswer },
      },
    },
    async ({ body: { spans } }) => ({
      live: await engine.read(stockConsumer, (sql) => findLiveMovement(sql, spans)),
    }),
  )
}

async function standToCounts(sql: Sql, rows: z.infer<typeof row>[]): Promise<RowsAnswer['rows']> {
  const found = await sql<{ standing: RowsAnswer['rows'][number] }>`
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

async function findLiveMovement(sql: Sql, spans: z.infer<typeof span>[]): Promise<LiveAnswer['live']> {
  // Through each branch's levels, because entries are indexed by SKU first.
  const [found] = await sql<{ branch: string; sku: string; micros: number }>`
    select b as branch, sku, micros
    from unnest(
      ${spans.map(({ branch }) => branch)}::text[], ${spans.map(({ from }) => from)}::bigint[], ${spans.map(({ to }) => to)}::bigint[]
    ) as span (b, first, last)
    join levels l on l.branch = b,
    lateral (
      select to_micros(dated_at) as micros from entries e
      where e.sku = l.sku and e.branch = b and dated_at between from_micros(first) and from_micros(last)
        and kind <> 'count' and import_id is null
      limit 1
    ) live
    limit 1`
  return found ? { branch: found.branch, sku: found.sku, time: formatTime(found.micros) } : null
}
