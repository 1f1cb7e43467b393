// Consumers as a user would write them, on the rivals' tables. The engine sees to repeats and order.

import { type App, defineApp, defineConsumer, defineStream, type Migration } from 'evenkeel'
import { z } from 'zod'
import { retailApp } from '#dist/retail/app'
import { SUBJECTS } from './tables.js'

const sales = defineStream({
  name: 'sales',
  ordering: 'arrival',
  events: { StockMovementRecorded: z.object({ branch: z.string(), delta: z.number() }) },
})

const nothing = z.object({})
const orders = defineStream({
  name: 'orders',
  ordering: 'version',
  events: { OrderCreated: nothing, OrderPaid: nothing, OrderFulfilled: nothing, OrderCancelled: nothing },
})

const creating = (sql: string): Migration[] => [{ number: 1, name: 'tables', olderCode: 'incompatible', sql }]
const ofOrders = { name: 'orders', streams: [orders], migrations: creating(SUBJECTS.orders.tables) }

const stockOneByOne = defineConsumer({
  name: 'stock',
  streams: [sales],
  migrations: creating(SUBJECTS.stock.tables),
  async handle({ key, data, occurredAt, source, id }, { sql }) {
    await sql`
      with moved as (insert into movements values (${key}, ${data.branch}, ${data.delta}, ${occurredAt}, ${source}, ${id}))
      insert into levels values (${key}, ${data.branch}, ${data.delta})
      on conflict (sku, branch) do update set on_hand = levels.on_hand + excluded.on_hand`
  },
})

const ordersOneByOne = defineConsumer({
  ...ofOrders,
  async handle({ key, version, type, occurredAt }, { sql }) {
    await sql`
      with noted as (insert into history values (${key}, ${version}, ${type}, ${occurredAt}))
      insert into orders values (${key}, ${type})
      on conflict (id) do update set path = orders.path || ' ' || excluded.path`
  },
})

const ordersInBulk = defineConsumer({
  ...ofOrders,
  async handleBatch(events, { sql }) {
    await sql`
      with step as (
        select * from unnest(
          ${events.map(({ key }) => key)}::text[],
          ${events.map(({ version }) => version)}::int[],
          ${events.map(({ type }) => type)}::text[],
          ${events.map(({ occurredAt }) => occurredAt.getTime() / 1000)}::float8[]
        ) with ordinality as given (id, version, type, second, place)
      ), noted as (
        insert into history select id, version, type, to_timestamp(second) from step
      )
      insert into orders select id, string_agg(type, ' ' order by place) from step group by id
      on conflict (id) do update set path = orders.path || ' ' || excluded.path`
  },
})

export const APPS = {
  stock: { handleBatch: retailApp, handle: defineApp({ consumers: [stockOneByOne] }) },
  orders: {
    handleBatch: defineApp({ consumers: [ordersInBulk] }),
    handle: defineApp({ consumers: [ordersOneByOne] }),
  },
} satisfies Record<string, Record<string, App>>

/** For `evenkeel serve --app`. */
export default APPS.orders.handleBatch
