import { defineConsumer, readMigrations, refuse } from 'evenkeel'
import { imports } from '../import/stream.js'
import { stockAlerts } from './alerts.js'
import { loadBook, saveDecision } from './book.js'
import { decide } from './rules.js'
import { stock } from './stream.js'

export const stockConsumer = defineConsumer({
  name: 'stock',
  streams: [stock, imports],
  migrations: readMigrations(new URL('./migrations', import.meta.url)),
  alerts: stockAlerts,

  async handleBatch(events, { sql }) {
    // The start of an import changes no stock. Its place in the inbox is all that it is for.
    const stockEvents = events.filter((event) => event.type !== 'ImportStarted')
    const decision = decide(stockEvents, await loadBook(sql, stockEvents))
    await saveDecision(sql, decision)
    return events.map((event) => {
      const reason = event.type !== 'ImportStarted' && decision.refusals.get(event)
      return reason ? refuse(reason) : undefined
    })
  },
})
