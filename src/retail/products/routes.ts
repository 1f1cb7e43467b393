import { quote } from 'evenkeel'
import { Problem, type Routes } from 'evenkeel/server'
import { z } from 'zod'
import { FOR_BRANCHES } from '../branches/confinement.js'
import { code } from '../code.js'
import { productsConsumer } from './consumer.js'
import { product, readProducts } from './product.js'

export const productRoutes: Routes = (api, engine) => {
  api.get(
    '/products/:sku',
    {
      config: FOR_BRANCHES,
      schema: {
        summary: 'A product, by its newest update',
        params: z.object({ sku: code }),
        response: { 200: product },
      },
    },
    async ({ params: { sku } }) => {
      const [found] = await engine.read(productsConsumer, (sql) => readProducts(sql, [sku]))
      if (found) return found
      throw new Problem(404, 'unknown-product', `No product ${quote(sku)} has been described.`)
    },
  )
}
