import type { Sql } from 'evenkeel'
import { z } from 'zod'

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
