import { randomUUID } from 'node:crypto'
import pg from 'pg'
import { EvenkeelError, messageOf } from '../errors.js'
import type { Logger } from '../logger.js'
import { invalidOption } from '../options.js'
import { type Database, onlyRow } from './database.js'
import { SharedHints } from './hints.js'
import { createPool } from './pool.js'
import { runTransaction } from './transaction.js'

const OLDEST_MAJOR_VERSION = 14
const CONNECTING = { connectionTimeoutMillis: 10_000, keepAlive: true }
/** A new connection costs its first request some 10 ms. A firewall may forget one that is idle for minutes. */
const IDLE_MS = 60_000
/** It is rarely needed, and a new connection has not gone silent with the old ones. */
const SPARE = { ...CONNECTING, min: 0, max: 1, idleTimeoutMillis: 1000 }

/** Connects to the PostgreSQL server at a URL. */
export async function openPostgresql(url: string, logger: Logger): Promise<Database> {
  checkUrl(url)
  const pool = createPool({ ...CONNECTING, connectionString: url, max: 10, idleTimeoutMillis: IDLE_MS })
  try {
    const database = await borrowPool(pool, logger)
    return { ...database, close: async () => void (await Promise.all([database.close(), pool.end()])) }
  } catch (error) {
    await pool.end()
    throw error
  }
}

/** Checks that the pool's server can hold a store. Closing the database leaves the pool open. */
export async function borrowPool(pool: pg.Pool, logger: Logger): Promise<Database> {
  if (typeof pool.connect !== 'function' || !pool.options) throw unsuitablePool()
  // A pool hides its password from spreading.
  const config = { ...CONNECTING, ...pool.options, password: pool.options.password }
  const { host, port, database } = new pg.Client(config)
  await checkServer(pool, `${host}:${port}/${database}`, logger)

  const id = `evenkeel-${randomUUID()}`
  const hints = new SharedHints(config, id)
  const spare = createPool({ ...config, ...SPARE })
  return {
    kind: 'postgresql',
    id,
    hints,
    transaction: (work, options) => runTransaction({ id, pool, spare }, work, options),
    close: async () => void (await Promise.all([hints.close(), spare.end()])),
  }
}

function checkUrl(url: string): void {
  try {
    if (!/^postgres(ql)?:\/\//.test(url)) throw new TypeError('another scheme')
    new pg.Client({ connectionString: url })
  } catch (cause) {
    throw invalidOption(
      `The database URL cannot be used (${messageOf(cause)}). Expected postgres://USER:PASSWORD@HOST:PORT/DATABASE, with special characters percent-encoded.`,
    )
  }
}

function unsuitablePool(): EvenkeelError {
  return invalidOption('pool must be a Pool of the pg package, 8.23 or later.')
}

async function checkServer(pool: pg.Pool, address: string, logger: Logger): Promise<void> {
  const unreachable = (cause: unknown): never => {
    const message = `Cannot connect to the database at ${address}: ${messageOf(cause)}. Check the URL and that PostgreSQL is running.`
    throw new EvenkeelError('database-unavailable', message, { cause })
  }
  const client = await pool.connect().catch(unreachable)
  client.release()
  if (typeof client.getTransactionStatus !== 'function') throw unsuitablePool()

  const { rows } = await pool
    .query(`
      select current_setting('server_version_num')::int / 10000 as major,
             current_setting('server_encoding') as encoding, current_setting('fsync') as fsync`)
    .catch(unreachable)
  const { major, encoding, fsync } = onlyRow<{ major: number; encoding: string; fsync: string }>(rows)
  if (major < OLDEST_MAJOR_VERSION || encoding !== 'UTF8') {
    throw new EvenkeelError(
      'database-unsuitable',
      `The database at ${address} is PostgreSQL ${major} with encoding ${encoding}. Evenkeel needs ${OLDEST_MAJOR_VERSION} or later, with UTF8.`,
    )
  }
  if (fsync === 'off')
    logger.warn({ address }, 'The server runs with fsync off: a power cut can lose acknowledged events')
}
