import { quote, storableText } from 'evenkeel'
import { optional, Problem, pageOf, pageQuery, type Routes } from 'evenkeel/server'
import { z } from 'zod'
import { FOR_BRANCHES } from '../branches/confinement.js'
import { code } from '../code.js'
import { storedMicros } from '../instant.js'
import { pagesOf } from '../paging.js'
import { freeText } from '../text.js'
import { ordersConsumer } from './consumer.js'
import { listOrders, orderItem, orderView, readOrder } from './views.js'

export const orderRoutes: Routes = (api, engine) => {
  const page = pagesOf(engine, ordersConsumer)

  api.get(
    '/orders',
    {
      config: FOR_BRANCHES,
      schema: {
        summary: 'Orders, newest first',
        querystring: z.strictObject({
          id: optional(freeText),
          branch: optional(code),
          status: optional(orderItem.shape.status),
          stock: optional(orderItem.shape.stock),
          ...pageQuery(z.tuple([storedMicros, freeText])),
        }),
        response: { 200: pageOf(orderItem) },
      },
    },
    (request) => page(request, listOrders, ({ place }) => place),
  )

  api.get(
    '/orders/:id',
    {
      config: FOR_BRANCHES,
      schema: {
        summary: "An order's status and history",
        params: z.object({ id: z.string() }),
        response: { 200: orderView },
      },
    },
    async ({ caller, params: { id } }) => {
      const order = await engine.read(ordersConsumer, (sql) => readOrder(sql, storableText(id), caller.scope))
      if (order) return order
      throw new Problem(
        404,
        'unknown-order',
        `No order ${quote(id)} has been created. If its events came out of order, /v1/parked lists it.`,
      )
    },
  )
}
