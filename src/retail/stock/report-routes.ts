import { optional, Problem, pageOf, pageQuery, type Routes } from 'evenkeel/server'
import { z } from 'zod'
import { FOR_BRANCHES } from '../branches/confinement.js'
import { code } from '../code.js'
import { type Day, day, startOf, today, zone } from '../days.js'
import { storedMicros } from '../instant.js'
import { pagesOf } from '../paging.js'
import { stockConsumer } from './consumer.js'
import { dailyTotal, type Period, readDailyTotals, readVariances, variance } from './reports.js'

const DEFAULT_DAYS = 31
const MOST_DAYS = 366

const filters = {
  sku: optional(code),
  branch: optional(code),
  zone: zone.describe('The IANA zone whose days are meant.'),
  from: optional(day).describe('The first day. Default: 30 days before `to`.'),
  to: optional(day).describe('The last day. Default: today.'),
}

export const reportRoutes: Routes = (api, engine) => {
  const page = pagesOf(engine, stockConsumer)

  api.get(
    '/daily-totals',
    {
      config: FOR_BRANCHES,
      schema: {
        summary: 'What moved on each day, by SKU, branch and day',
        querystring: z.strictObject({ ...filters, ...pageQuery(z.tuple([code, code, z.iso.date()])) }),
        response: { 200: pageOf(dailyTotal) },
      },
    },
    ({ caller, query }) =>
      page({ caller, query: { ...query, period: periodOf(query) } }, readDailyTotals, (last) => [
        last.sku,
        last.branch,
        last.day,
      ]),
  )

  api.get(
    '/variances',
    {
      config: FOR_BRANCHES,
      schema: {
        summary: 'Each count beside the book figure, by SKU, branch and time',
        querystring: z.strictObject({
          ...filters,
          ...pageQuery(z.tuple([code, code, storedMicros, z.int()])),
        }),
        response: { 200: pageOf(variance) },
      },
    },
    ({ caller, query }) =>
      page({ caller, query: { ...query, period: periodOf(query) } }, readVariances, ({ place }) => place),
  )
}

function periodOf({ zone, ...given }: { zone: string; from?: Day; to?: Day }): Period {
  const { to = today(zone), from = to.subtract({ days: DEFAULT_DAYS - 1 }) } = given
  const length = from.until(to).days + 1
  if (length < 1 || length > MOST_DAYS) {
    const problem = length < 1 ? 'ends before it starts' : `is over the limit of ${MOST_DAYS} days`
    throw new Problem(400, 'invalid-request', `The period from ${from} to ${to} ${problem}.`)
  }
  const days = Array.from({ length: length + 1 }, (_, days) => from.add({ days }))
  return { days: days.slice(0, -1).map(String), bounds: days.map((day) => startOf(day, zone)) }
}
