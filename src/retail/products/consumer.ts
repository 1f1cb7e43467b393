import { defineConsumer, readMigrations } from 'evenkeel'
import { formatQuantity } from '../quantity.js'
import { searchText } from './search.js'
import { products } from './stream.js'

export const productsConsumer = defineConsumer({
  name: 'products',
  streams: [products],
  migrations: readMigrations(new URL('./migrations', import.meta.url)),
  tables: { products: { key: 'sku' } },

  async handleBatch(events, { sql }) {
    // The engine has left out the stale ones, so each SKU's last event is its newest.
    const newest = [...new Map(events.map(({ key, data }) => [key, data]))]
    await sql`
      insert into products (sku, name, unit, reorder_level, search)
      select * from unnest(
        ${newest.map(([sku]) => sku)}::text[],
        ${newest.map(([, { name }]) => name)}::text[],
        ${newest.map(([, { unit }]) => unit)}::text[],
        ${newest.map(([, { reorderLevel }]) => (reorderLevel == null ? null : formatQuantity(reorderLevel)))}::numeric[],
        ${newest.map(([sku, { name }]) => searchText(sku, name))}::text[]
      )
      on conflict (sku) do update
      set (name, unit, reorder_level, search) = (excluded.name, excluded.unit, excluded.reorder_level, excluded.search)`
  },
})
