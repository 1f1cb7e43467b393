import { limits } from 'evenkeel'
import type { Routes } from 'evenkeel/server'
import { z } from 'zod'
import { code } from '../code.js'
import { instant } from '../instant.js'
import { quantity } from '../quantity.js'
import { stockConsumer } from '../stock/consumer.js'
import { rowIdentity } from './identity.js'
import { findAlike, findLive, standToCounts } from './lookups.js'

const listOf = <Item extends z.ZodType>(item: Item) => z.array(item).max(limits.requestEvents)
const dated = z.object({ sku: code, branch: code, time: instant })
const found = z.object({ sku: z.string(), branch: z.string(), time: z.string() }).nullable()

const rowsRequest = z.object({
  rows: listOf(
    dated.extend({
      id: z.string(),
      dayEnd: instant
        .optional()
        .describe('Given for a row that has only a date, whose `time` is the start of that day.'),
    }),
  ),
})
const rowsAnswer = z.object({
  rows: z.array(
    z
      .enum(['imported', 'counted-that-day', 'absorbed', 'new'])
      .describe(
        '`absorbed` is new, but a count comes after it. `counted-that-day` has only a date, on which there is a count.',
      ),
  ),
})

const overlapRequest = z.object({
  spans: listOf(z.object({ branch: code, from: instant, to: instant })).default([]),
  rows: listOf(dated.extend({ quantity, receipt: z.union([z.literal(''), code]) })).default([]),
})
const overlapAnswer = z.object({
  live: found.describe('A live movement within one of the spans.'),
  alike: found.describe('An imported movement that one of the rows seems to repeat.'),
})

export type RowsRequest = z.input<typeof rowsRequest>
export type RowsAnswer = z.infer<typeof rowsAnswer>
export type OverlapRequest = z.input<typeof overlapRequest>
export type OverlapAnswer = z.infer<typeof overlapAnswer>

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
    '/imports/check-overlap',
    {
      schema: {
        summary: 'Movements that a file might double',
        body: overlapRequest,
        response: { 200: overlapAnswer },
      },
    },
    ({ body: { spans, rows } }) =>
      engine.read(stockConsumer, async (sql) => ({
        live: await findLive(sql, spans),
        alike: await findAlike(sql, rows),
      })),
  )
}
