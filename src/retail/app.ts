import { defineApp } from 'evenkeel'
import type { Routes } from 'evenkeel/server'
import { importRoutes } from './import/routes.js'
import { notifyOfAlert } from './notices.js'
import { ordersConsumer } from './orders/consumer.js'
import { orderRoutes } from './orders/routes.js'
import { productsConsumer } from './products/consumer.js'
import { productRoutes } from './products/routes.js'
import { stockConsumer } from './stock/consumer.js'
import { stockRoutes } from './stock/routes.js'

export const retailApp = defineApp({
  consumers: [stockConsumer, ordersConsumer, productsConsumer],
  // Where they go is for whoever starts the engine to say.
  effects: { webhook: null, email: null },
  onAlert: notifyOfAlert,
})

export const retailRoutes: Routes = (api, engine) => {
  stockRoutes(api, engine)
  importRoutes(api, engine)
  orderRoutes(api, engine)
  productRoutes(api, engine)
}
