import { randomUUID } from 'node:crypto'
import pg from 'pg'
import { EvenkeelError, messageOf } from '../errors.js'
import type { Logger } from '../logger.js'
import { type Database, onlyRow } from './database.js'
import { SharedHints } from './hints.js'
import { createPool } from './pool.js'
import { runTransaction } from './transaction.js'

const OLDEST_MAJOR_VERSION = 14

/** Connects to a PostgreSQL server, and checks that it can hold a store. */
export async function openPostgresql(url: string, logger: Logger): Promise<Database> {
  const config = { connectionString: url, connectionTimeoutMillis: 10_000, keepAlive: true }
  const address = addressOf(config)
  const pool = createPool({ ...config, max: 10 })

  try {
    await checkServer(pool, address, logger)
  } catch (error) {
    await pool.end()
    throw error
  }
  const id = `evenkeel-${randomUUID()}`
  const hints = new SharedHints(config, id)
  return {
    kind: 'postgresql',
    id,
    hints,
    transaction: (work, options) => runTransaction(pool, id, work, options),
    async close() {
      await Promise.all([hints.close(), pool.end()])
    },
  }
}

/** Where the URL points, without its password. */
function addressOf(config: { connectionString: string }): string {
  try {
    if (!/^postgres(ql)?:\/\//.test(config.connectionString)) throw new TypeError('another scheme')
    const { host, port, database } = new pg.Client(config)
    return `${host}:${port}/${database}`
  } catch (cause) {
    throw new EvenkeelError(
      'invalid-option',
      `The database URL cannot be used (${messageOf(cause)}). Expected postgres://USER:PASSWORD@HOST:PORT/DATABASE, with special characters percent-encoded.`,
    )
  }
}

async function checkServer(pool: pg.Pool, address: string, logger: Logger): Promise<void> {
  const { rows } = await pool
    .query<{ major: number; encoding: string; fsync: string }>(`
      select current_setting('server_version_num')::int / 10000 as major,
             current_setting('server_encoding') as encoding, current_setting('fsync') as fsync`)
    .catch((cause: unknown) => {
      const message = `Cannot connect to the database at ${address}: ${messageOf(cause)}. Check the URL and that PostgreSQL is running.`
      throw new EvenkeelError('database-unavailable', message, { cause })
    })
  const { major, encoding, fsync } = onlyRow(rows)
  if (major < OLDEST_MAJOR_VERSION || encoding !== 'UTF8') {
    throw new EvenkeelError(
      'database-unsuitable',
      `The database at ${address} is PostgreSQL ${major} with encoding ${encoding}. Evenkeel needs ${OLDEST_MAJOR_VERSION} or later, with UTF8.`,
    )
  }
  if (fsync === 'off')
    logger.warn({ address }, 'The server runs with fsync off: a power cut can lose acknowledged events')
}
