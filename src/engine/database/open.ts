import type pg from 'pg'
import { defaultLogger, type Logger } from '../logger.js'
import { invalidOption } from '../options.js'
import type { Database } from './database.js'
import { borrowPool, openPostgresql } from './postgresql.js'

/** One of the three ways to name a store. */
export type StoreOptions =
  | {
      /** The URL of a PostgreSQL database, which any number of processes may share. */
      database: string
      pool?: undefined
      data?: undefined
    }
  | {
      /** Your own `pg` pool on such a database. The engine borrows its connections, and leaves it open. */
      pool: pg.Pool
      database?: undefined
      data?: undefined
    }
  | {
      /** The directory of an embedded database, for one process. It is made if it is missing. */
      data: string
      database?: undefined
      pool?: undefined
    }

export async function openDatabase(
  { database, pool, data }: StoreOptions,
  logger: Logger,
): Promise<Database> {
  if ([database, pool, data].filter((option) => option !== undefined).length === 1) {
    if (database) return openPostgresql(database, logger)
    if (pool) return borrowPool(pool, logger)
    if (data) return (await import('./embedded/embedded.js')).openEmbedded(data, logger)
  }
  throw invalidOption('Give one of database, a PostgreSQL URL; pool, a pg pool; or data, a directory.')
}

/** Opens the database for one piece of work, whatever state its store is in. */
export async function withDatabase<T>(
  store: StoreOptions,
  work: (database: Database) => Promise<T>,
): Promise<T> {
  const database = await openDatabase(store, defaultLogger())
  try {
    return await work(database)
  } finally {
    await database.close()
  }
}
