import { type App, withEffects } from './app.js'
import { findOthers, type Registered, register } from './consumer/registration.js'
import { openDatabase, type StoreOptions } from './database/open.js'
import { migrateEngine, setUp } from './database/store.js'
import type { EffectDefinitions } from './effects/effect.js'
import { wantEffects } from './effects/outbox.js'
import { Engine } from './engine.js'
import { type KafkaOptions, type KafkaSettings, readKafkaOptions } from './kafka/options.js'
import { prepareClosedLog } from './log/closed-log.js'
import { preparePostgresqlLog } from './log/postgresql-log.js'
import type { LogSetting, OpenLog } from './log/setting.js'
import { defaultLogger, type Logger } from './logger.js'
import { checkOptions, invalidOption } from './options.js'

export type EngineOptions = StoreOptions & {
  /** Puts the log on Kafka: `HOST:PORT`, several with commas between them, or options. Default: in the store. */
  kafka?: string | KafkaOptions
  /** True lets the store leave the Kafka topics that it has been reading, with whatever is unread in them. */
  moveLog?: boolean
  /** True lets a consumer that takes over from a group go on from the later of that group's offsets and its own. */
  passOver?: boolean
  /** Delivers these of the app's effects, in place of what the app says. */
  effects?: EffectDefinitions
  /** False leaves the consumers and the dispatcher to other processes, or to a later `engine.consume()`. */
  consume?: boolean
  /** True makes an engine that only replays. It takes no events, runs no consumer, delivers no effect, and migrates no live table. */
  replayOnly?: boolean
  /** False refuses a store that needs migrating, or moving to Kafka. An empty one is set up either way. */
  upgrade?: boolean
  /** False refuses to add this app's consumers to a store that holds another's. */
  share?: boolean
  /** How long after a process dies the others take over its partitions. Default 10,000. */
  leaseMs?: number
  /** Default: warnings and errors as JSON lines on standard error. */
  logger?: Logger
}

const OPTIONS = [
  'database',
  'pool',
  'data',
  'kafka',
  'moveLog',
  'passOver',
  'effects',
  'consume',
  'replayOnly',
  'upgrade',
  'share',
  'leaseMs',
  'logger',
]

/** Opens the store, migrates it, and starts the app's consumers. */
export async function startEngine(defined: App, options: EngineOptions): Promise<Engine> {
  const { consume = true, upgrade = true, share = true, leaseMs = 10_000, logger = defaultLogger() } = options
  checkOptions(options, OPTIONS, (problem) => invalidOption(`startEngine ${problem}.`))
  if (!(leaseMs >= 500 && leaseMs <= 3_600_000)) {
    throw invalidOption(`leaseMs must be from 500 to 3,600,000, found ${leaseMs}.`)
  }
  const replayOnly = Boolean(options.replayOnly)
  const app = withEffects(defined, options.effects ?? {})
  const kafka = options.kafka === undefined ? undefined : readKafkaOptions(options.kafka)
  const database = await openDatabase(options, logger)
  let engine: Engine | undefined
  try {
    const migrated = await setUp(database, (sql) => migrateEngine(sql, upgrade))
    const otherConsumers = await setUp(database, (sql) => findOthers(sql, app.consumers, share))
    const consumers: Registered[] = []
    for (const consumer of app.consumers) {
      const done = await setUp(database, (sql) => register(sql, app, consumer, { upgrade, replayOnly }))
      consumers.push(done.registered)
      migrated.push(...done.migrated)
    }
    const consent = { moveLog: options.moveLog === true, passOver: options.passOver === true }
    const setting = { app, consumers, database, upgrade, ...consent, leaseMs, logger }
    const openLog = await (replayOnly ? prepareClosedLog(database, app.streams) : prepareLog(kafka, setting))
    if (!replayOnly) await setUp(database, (sql) => wantEffects(sql, app))
    engine = new Engine({
      app,
      database,
      consumers,
      migrated,
      otherConsumers,
      openLog,
      replayOnly,
      leaseMs,
      logger,
    })
    if (consume) await engine.consume()
    return engine
  } catch (error) {
    await (engine ? engine.stop() : database.close())
    throw error
  }
}

async function prepareLog(kafka: KafkaSettings | undefined, setting: LogSetting): Promise<OpenLog> {
  // The Kafka client takes half a second to load, so only those who use it do.
  return kafka
    ? (await import('./kafka/prepare.js')).prepareKafkaLog(kafka, setting)
    : preparePostgresqlLog(setting)
}
