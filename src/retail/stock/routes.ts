import { optional, Problem, pageOf, pageQuery, type Routes } from 'evenkeel/server'
import { z } from 'zod'
import { branchFor, FOR_BRANCHES } from '../branches/confinement.js'
import { code } from '../code.js'
import { type Day, endOf, zone } from '../days.js'
import { instantOrDay } from '../instant.js'
import { pagesOf } from '../paging.js'
import { stockConsumer } from './consumer.js'
import { course, readCourse } from './course.js'
import { historyItem, historyPlace, readHistory } from './history.js'
import { readLevels, type StockLevel, stockLevel } from './levels.js'
import { foundLevel, searchLevels } from './search.js'

// Queries are strict: passing over a misspelt `asof` would answer with today's level.

export const stockRoutes: Routes = (api, engine) => {
  const page = pagesOf(engine, stockConsumer)

  api.get(
    '/stock',
    {
      config: FOR_BRANCHES,
      schema: {
        summary: 'Stock levels, by SKU and then branch',
        querystring: z.strictObject({
          sku: optional(code),
          branch: optional(code),
          asOf: optional(instantOrDay).describe(
            'An RFC 3339 time, or a date for the end of that day in `zone`. Gives the levels then, by all that is known now.',
          ),
          zone: optional(zone).describe('An IANA name.'),
          negative: optional(z.stringbool()).describe(
            '`true` lists only the levels that are below zero now.',
          ),
          ...pageQuery(z.tuple([code, code])),
        }),
        response: { 200: pageOf(stockLevel) },
      },
    },
    ({ caller, query }) =>
      page({ caller, query: { ...query, asOf: microsOf(query) } }, readLevels, placeOfLevel),
  )

  api.get(
    '/stock/search',
    {
      config: FOR_BRANCHES,
      schema: {
        summary: 'Stock levels with their products, by SKU and then branch',
        querystring: z.strictObject({
          text: optional(code).describe("The start of a SKU, words of a product's name, or a branch."),
          sku: optional(code),
          branch: optional(code),
          only: optional(z.enum(['negative', 'low'])),
          ...pageQuery(z.tuple([code, code])),
        }),
        response: { 200: pageOf(foundLevel) },
      },
    },
    (request) => page(request, searchLevels, placeOfLevel),
  )

  api.get(
    '/stock/course',
    {
      config: FOR_BRANCHES,
      schema: {
        summary: "What was on hand after each of a level's latest 2,000 entries",
        querystring: z.strictObject({ sku: code, branch: code }),
        response: { 200: course },
      },
    },
    ({ caller, query: { sku, branch } }) =>
      engine.read(stockConsumer, (sql) => readCourse(sql, sku, branchFor(caller, branch) as string)),
  )

  api.get(
    '/movements',
    {
      config: FOR_BRANCHES,
      schema: {
        summary: 'The movements and counts behind the levels, by SKU, branch and time',
        querystring: z.strictObject({
          sku: optional(code),
          branch: optional(code),
          newest: optional(z.stringbool()).describe("`true` lists each level's newest first."),
          ...pageQuery(historyPlace),
        }),
        response: { 200: pageOf(historyItem) },
      },
    },
    (request) => page(request, readHistory, ({ place }) => place),
  )
}

function placeOfLevel({ sku, branch }: StockLevel): [string, string] {
  return [sku, branch]
}

function microsOf({ asOf, zone }: { asOf?: number | Day; zone?: string }): number | undefined {
  if (typeof asOf !== 'object') return asOf
  if (zone !== undefined) return endOf(asOf, zone)
  throw new Problem(
    400,
    'invalid-request',
    `asOf: the day ${asOf} ends at a different time in each zone. Name the zone too, such as Europe/London.`,
  )
}
