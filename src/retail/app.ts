import { type App, defineApp } from 'evenkeel'
import type { Routes } from 'evenkeel/server'
import { branchAccess } from './branches/access.js'
import { branchRoutes } from './branches/routes.js'
import { feedRoutes } from './feed/routes.js'
import { importRoutes } from './import/ledger/routes.js'
import { uploadRoutes } from './import/upload/routes.js'
import { notifyOfAlert } from './notices.js'
import { ordersConsumer } from './orders/consumer.js'
import { orderRoutes } from './orders/routes.js'
import { productsConsumer } from './products/consumer.js'
import { productRoutes } from './products/routes.js'
import { stockAlerts } from './stock/alerts.js'
import { stockConsumer } from './stock/consumer.js'
import { holdRoutes } from './stock/holds/routes.js'
import { reportRoutes } from './stock/report-routes.js'
import { stockRoutes } from './stock/routes.js'
import { transferRoutes } from './stock/transfers/routes.js'

export interface RetailOptions {
  /** How long a branch may send nothing before that is an alert. Default 24. */
  silentAfterHours?: number
}

export function defineRetailApp({ silentAfterHours }: RetailOptions = {}): App {
  return defineApp({
    consumers: [
      { ...stockConsumer, alerts: stockAlerts(silentAfterHours) },
      ordersConsumer,
      productsConsumer,
    ],
    // Where they go is for whoever starts the engine to say.
    effects: { webhook: null, email: null },
    onAlert: notifyOfAlert,
  })
}

export const retailApp = defineRetailApp()

const ROUTES = [
  stockRoutes,
  holdRoutes,
  transferRoutes,
  reportRoutes,
  feedRoutes,
  branchRoutes,
  importRoutes,
  uploadRoutes,
  orderRoutes,
  productRoutes,
]

const routes: Routes = async (api, engine) => {
  for (const add of ROUTES) await add(api, engine)
}

/** What `createServer` needs to serve the app. */
export const retailApi = { routes, access: branchAccess, pages: ['stock'] } as const
