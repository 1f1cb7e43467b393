import { optional, pageOf, pageQuery, type Routes, toPage } from 'evenkeel/server'
import { z } from 'zod'
import { code } from '../code.js'
import { instant } from '../instant.js'
import { stockConsumer } from './consumer.js'
import { historyItem, historyPlace, readHistory } from './history.js'
import { readLevels, stockLevel } from './levels.js'

// Queries are strict: passing over a misspelt `asof` would answer with today's level.

export const stockRoutes: Routes = (api, engine) => {
  api.get(
    '/stock',
    {
      schema: {
        summary: 'Stock levels, by SKU and then branch',
        querystring: z.strictObject({
          sku: optional(code),
          branch: optional(code),
          asOf: optional(instant).describe(
            'An RFC 3339 time. Gives the levels then, by all that is known now.',
          ),
          negative: optional(z.stringbool()).describe(
            '`true` lists only the levels that are below zero now.',
          ),
          ...pageQuery(z.tuple([code, code])),
        }),
        response: { 200: pageOf(stockLevel) },
      },
    },
    async ({ query }) => {
      const levels = await engine.read(stockConsumer, (sql) =>
        readLevels(sql, { ...query, limit: query.limit + 1 }),
      )
      return toPage(levels, query.limit, ({ sku, branch }) => [sku, branch])
    },
  )

  api.get(
    '/movements',
    {
      schema: {
        summary: 'The movements and counts behind a level, oldest first',
        querystring: z.strictObject({ sku: code, branch: optional(code), ...pageQuery(historyPlace) }),
        response: { 200: pageOf(historyItem) },
      },
    },
    async ({ query }) => {
      const history = await engine.read(stockConsumer, (sql) =>
        readHistory(sql, { ...query, limit: query.limit + 1 }),
      )
      return toPage(history, query.limit, ({ place }) => place)
    },
  )
}
