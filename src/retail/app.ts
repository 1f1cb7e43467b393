import { defineApp } from 'evenkeel'
import type { Routes } from 'evenkeel/server'
import { importRoutes } from './import/routes.js'
import { stockConsumer } from './stock/consumer.js'
import { stockRoutes } from './stock/routes.js'

export const retailApp = defineApp({ consumers: [stockConsumer] })

export const retailRoutes: Routes = (api, engine) => {
  stockRoutes(api, engine)
  importRoutes(api, engine)
}
