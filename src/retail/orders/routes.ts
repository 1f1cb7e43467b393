import { quote, storableText } from 'evenkeel'
import { Problem, type Routes } from 'evenkeel/server'
import { z } from 'zod'
import { FOR_BRANCHES } from '../branches/confinement.js'
import { orderView, readOrder } from './book.js'
import { ordersConsumer } from './consumer.js'

export const orderRoutes: Routes = (api, engine) => {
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
