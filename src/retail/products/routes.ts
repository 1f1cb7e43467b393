import { quote, type Sql } from 'evenkeel'
import { Problem, type Routes } from 'evenkeel/server'
import { z } from 'zod'
import { FOR_BRANCHES } from '../branches/confinement.js'
import { code } from '../code.js'
import { productsConsumer } from './consumer.js'

export const product = z.object({
  sku: z.string(),
  name: z.string(),
  unit: z.string().nullable(),
  reorderLevel: z.string().nullable(),
})

export type Product = z.infer<typeof product>

export function readProducts(sql: Sql, skus: readonly string[]): Promise<Product[]> {
  return sql`select sku, name, unit, reorder_level::text as "reorderLevel" from products where sku = any(${skus}::text[])`
}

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
