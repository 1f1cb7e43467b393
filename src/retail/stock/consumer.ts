import { defineConsumer, readMigrations, refuse } from 'evenkeel'
import { saveSignals, signalsOf } from '../branches/signals.js'
import { saveImportSteps } from '../import/ledger/records.js'
import { imports, isImportStep } from '../import/ledger/stream.js'
import { notify } from '../notices.js'
import { products } from '../products/stream.js'
import { auditStock } from './audit.js'
import { loadBook, saveDecision } from './book.js'
import { findCrossings, type ProductEvent } from './crossings.js'
import { isHoldEvent } from './holds/rules.js'
import { publishSequel } from './holds/sequels.js'
import { loadReorderLevels, saveReorderLevels } from './reorder-levels.js'
import { decide } from './rules.js'
import { type StockEvent, stock } from './stream.js'

const bySku = { key: 'sku' }

export const stockConsumer = defineConsumer({
  name: 'stock',
  streams: [stock, imports, products],
  migrations: readMigrations(new URL('./migrations', import.meta.url)),
  tables: {
    levels: bySku,
    entries: bySku,
    voided: bySku,
    holds: bySku,
    transfers: bySku,
    transit: bySku,
    reorder_levels: bySku,
    imports: { key: 'id' },
    signals: { shared: true },
  },
  audit: auditStock,

  async handleBatch(given, context) {
    const { sql } = context
    const events = given.filter((event): event is StockEvent | ProductEvent => !isImportStep(event))
    const stockEvents = events.filter((event) => event.type !== 'ProductUpdated')
    const decision = decide(stockEvents, await loadBook(sql, stockEvents))
    const { ledger, refusals } = decision
    const reorderLevels = await loadReorderLevels(sql, ledger.falls)

    await saveDecision(sql, decision)
    await saveReorderLevels(
      sql,
      events.filter((event) => event.type === 'ProductUpdated'),
    )
    for (const crossing of findCrossings(events, ledger.falls, reorderLevels))
      notify(context, crossing.event, crossing)
    for (const event of stockEvents.filter(isHoldEvent)) publishSequel(context, event, refusals.get(event))
    await saveImportSteps(sql, given.filter(isImportStep))
    await saveSignals(sql, signalsOf(stockEvents, ledger))
    return given.map((event) => {
      const reason = refusals.get(event)
      return reason ? refuse(reason) : undefined
    })
  },
})
