import { type Engine, startEngine } from 'evenkeel'
import { retailApp } from '#dist/retail/app'
import type { Contestant } from './contestant.js'
import type { Workload } from './workload.js'

const EVENTS_AN_APPEND = 1000

/** The stock consumer as it ships, reading its log from PostgreSQL, or from these brokers. */
export function evenkeel(brokers?: string): Contestant {
  return {
    name: `Evenkeel on ${brokers ? 'Kafka' : 'PostgreSQL'}`,
    levelsTable: 'evenkeel_stock.levels',

    async prepare(url, workload) {
      // Each run has a database of its own, and names its topics after that.
      const kafka = brokers ? { brokers, prefix: new URL(url).pathname.slice(1) } : undefined
      const engine = await startEngine(retailApp, { database: url, kafka, consume: false })
      await fill(engine, workload)
      return { drain: () => drain(engine), close: () => engine.stop() }
    },
  }
}

export async function fill(engine: Engine, { records }: Workload): Promise<void> {
  for (let at = 0; at < records.length; at += EVENTS_AN_APPEND) {
    await engine.publish(records.slice(at, at + EVENTS_AN_APPEND).map(({ json }) => json))
  }
}

export async function drain(engine: Engine): Promise<void> {
  await engine.consume()
  if (!(await engine.catchUp({ waitMs: 3600_000 }))) throw new Error('The consumer did not finish.')
}
