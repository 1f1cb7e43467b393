import { defineConsumer, readMigrations, refuse } from 'evenkeel'
import { loadOrders, saveDecision } from './book.js'
import { decide } from './rules.js'
import { orders } from './stream.js'

export const ordersConsumer = defineConsumer({
  name: 'orders',
  streams: [orders],
  migrations: readMigrations(new URL('./migrations', import.meta.url)),

  async handleBatch(events, { sql }) {
    const decision = decide(events, await loadOrders(sql, events))
    await saveDecision(sql, decision)
    return events.map((event) => (decision.refused.has(event) ? refuse('invalid-transition') : undefined))
  },
})
