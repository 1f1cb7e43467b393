import { defineConsumer, readMigrations, refuse } from 'evenkeel'
import { imports } from '../import/stream.js'
import { notify } from '../notices.js'
import { products } from '../products/stream.js'
import { stockAlerts } from './alerts.js'
import { auditLevels } from './audit.js'
import { loadBook, saveDecision } from './book.js'
import { findCrossings } from './crossings.js'
import { loadReorderLevels, saveReorderLevels } from './reorder-levels.js'
import { decide } from './rules.js'
import { stock } from './stream.js'

export const stockConsumer = defineConsumer({
  name: 'stock',
  streams: [stock, imports, products],
  migrations: readMigrations(new URL('./migrations', import.meta.url)),
  tables: { levels: { key: 'sku' }, entries: { key: 'sku' }, reorder_levels: { key: 'sku' } },
  alerts: stockAlerts,
  audit: auditLevels,

  async handleBatch(given, context) {
    const { sql } = context
    // The start of an import changes no stock. Its place in the inbox is all that it is for.
    const events = given.filter((event) => event.type !== 'ImportStarted')
    const stockEvents = events.filter((event) => event.type !== 'ProductUpdated')
    const decision = decide(stockEvents, await loadBook(sql, stockEvents))
    const reorderLevels = await loadReorderLevels(sql, decision.falls)

    await saveDecision(sql, decision)
    await saveReorderLevels(
      sql,
      events.filter((event) => event.type === 'ProductUpdated'),
    )
    for (const crossing of findCrossings(events, decision.falls, reorderLevels))
      notify(context, crossing.event, crossing)
    return given.map((event) => {
      const reason = decision.refusals.get(event)
      return reason ? refuse(reason) : undefined
    })
  },
})
