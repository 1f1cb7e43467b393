import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import pg from 'pg'
import { query } from '../../scripts/postgres.js'
import type { OrderStep, Sale, Sent, Workload } from '../workloads.js'
import type { Contestant } from './contestant.js'
import { createTables, movementOf, readResults, stepOf } from './tables.js'

/** `COPY` of the rows that the textbook consumer ends with, from files made beforehand, in one transaction. */
export const floor: Contestant = {
  name: 'The floor: COPY',

  async prepare({ database, folder }, subject, events) {
    await createTables(database, subject)
    const once = [...new Map([...events].map((event) => [event.id, event])).values()]
    const tables = { inbox: once.map(({ source, id }) => [source, id]), ...finalRows(subject, once) }
    const copies = Object.entries(tables).map(([table, rows]) => {
      const file = join(folder, table)
      writeFileSync(file, rows.map((row) => `${row.join('\t')}\n`).join(''))
      return `copy ${table} from ${pg.escapeLiteral(file)}`
    })
    return {
      work: async () => void (await query(database, copies.join(';'))),
      finish: () => readResults(database, subject),
    }
  },
}

function finalRows(subject: Workload['subject'], events: Sent[]): Record<string, unknown[][]> {
  if (subject === 'orders') {
    const steps = events as OrderStep[]
    const paths = new Map<string, string[]>()
    for (const { subject: id, aggregateversion, type } of steps)
      paths.set(id, Object.assign(paths.get(id) ?? [], { [aggregateversion - 1]: type }))
    return { history: steps.map(stepOf), orders: [...paths].map(([id, path]) => [id, path.join(' ')]) }
  }
  const sales = events as Sale[]
  const levels = new Map<string, number>()
  for (const { subject: sku, data } of sales) {
    const level = `${sku}\t${data.branch}`
    levels.set(level, (levels.get(level) ?? 0) + data.delta)
  }
  return { movements: sales.map(movementOf), levels: [...levels] }
}
