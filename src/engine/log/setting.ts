import type { App } from '../app.js'
import type { Registered } from '../consumer/registration.js'
import type { Database } from '../database/database.js'
import type { Store } from '../database/store.js'
import type { Logger } from '../logger.js'
import type { Log } from './log.js'

/** What either log is prepared with, once the consumers are registered. */
export interface LogSetting {
  app: App
  consumers: readonly Registered[]
  database: Database
  /** Whether a drained PostgreSQL log may give way to Kafka. */
  upgrade: boolean
  /** Whether the store may leave the topics that it has been reading. */
  moveLog: boolean
  /** Whether a takeover may leave records unhandled. */
  passOver: boolean
  leaseMs: number
  logger: Logger
}

export type OpenLog = (store: Store) => Log
