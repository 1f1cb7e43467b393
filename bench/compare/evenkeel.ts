import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { type App, type Consumer, type Engine, startEngine } from 'evenkeel'
import { drain, EVENTS_A_REQUEST, fill, SENDERS } from '../publish.js'
import { applied, postAll } from '../sender.js'
import { serve } from '../server.js'
import { inParts, type Workload } from '../workloads.js'
import { APPS } from './apps.js'
import type { Contestant, Ground, Run } from './contestant.js'
import { SUBJECTS } from './tables.js'

export const MODES = ['PostgreSQL', 'Kafka', 'embedded'] as const
type Mode = (typeof MODES)[number]

/** The library in the contestant's process, on a log that is full. For stock in bulk it runs the stock service. */
export function draining(mode: Mode, handler: 'handleBatch' | 'handle'): Contestant {
  return {
    name: `Evenkeel, ${mode}, ${handler}`,
    needsKafka: mode === 'Kafka',

    async prepare(ground, subject, events) {
      const app = APPS[subject][handler]
      const engine = await open(app, mode, ground)
      await fill(engine, events)
      return { work: () => drain(engine), finish: () => finish(engine, app, subject) }
    },
  }
}

/** `evenkeel serve`, just started, from the first request until every event is applied. */
export function overHttp(mode: Mode): Contestant {
  return {
    name: `Evenkeel, ${mode}, from HTTP`,
    needsKafka: mode === 'Kafka',

    async prepare(ground, subject, events) {
      const bodies = Array.from(inParts(events, EVENTS_A_REQUEST), (part) => JSON.stringify(part))
      const { database, data, kafka } = placeOf(mode, ground)
      const server = await serve([
        ...(database ? ['--database', database] : ['--data', String(data)]),
        ...(kafka ? ['--kafka', kafka.brokers, '--kafka-prefix', kafka.prefix] : []),
        ...(subject === 'orders' ? ['--app', fileURLToPath(new URL('./apps.ts', import.meta.url))] : []),
      ])
      return {
        async work() {
          await postAll(server.port, bodies, SENDERS)
          await applied(server.port)
        },
        async finish() {
          await server.stop()
          const app = APPS[subject].handleBatch
          return finish(await open(app, mode, ground), app, subject)
        },
      }
    },
  }
}

type Place = ({ database: string; data?: never } | { data: string; database?: never }) & {
  kafka?: { brokers: string; prefix: string }
}

function placeOf(mode: Mode, { database, folder, brokers }: Ground): Place {
  if (mode === 'embedded') return { data: join(folder, 'data') }
  // Each run has a database of its own, and names its topics after that.
  const prefix = new URL(database).pathname.slice(1)
  return { database, kafka: mode === 'Kafka' ? { brokers: brokers as string, prefix } : undefined }
}

function open(app: App, mode: Mode, ground: Ground): Promise<Engine> {
  const logger = { info() {}, warn() {}, error: console.error }
  return startEngine(app, { ...placeOf(mode, ground), logger, consume: false })
}

function finish(engine: Engine, app: App, subject: Workload['subject']): ReturnType<Run['finish']> {
  return engine
    .read(app.consumers[0] as Consumer, (sql) =>
      sql.query<{ target: string; result: string }>(SUBJECTS[subject].results),
    )
    .finally(() => engine.stop())
}
