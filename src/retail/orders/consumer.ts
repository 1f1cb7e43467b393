import { defineConsumer, readMigrations, refuse } from 'evenkeel'
import { loadBook, saveDecision } from './book.js'
import { tellStock } from './lines.js'
import { announceChange } from './notices.js'
import { decide } from './rules.js'
import { answers, orders } from './stream.js'

export const ordersConsumer = defineConsumer({
  name: 'orders',
  streams: [orders, answers],
  migrations: readMigrations(new URL('./migrations', import.meta.url)),
  tables: { orders: { key: 'id' }, history: { key: 'order_id' }, early_answers: { key: 'order_id' } },

  async handleBatch(events, context) {
    const { sql } = context
    const decision = decide(events, await loadBook(sql, events))
    await saveDecision(sql, decision)
    for (const change of decision.history) announceChange(context, change)
    for (const change of decision.stockChanges) tellStock(context, change)
    return events.map((event) => {
      const reason = decision.refusals.get(event)
      return reason ? refuse(reason) : undefined
    })
  },
})
