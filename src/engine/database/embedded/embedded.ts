import { randomUUID } from 'node:crypto'
import { Bell } from '../../bell.js'
import { EvenkeelError, messageOf } from '../../errors.js'
import type { Logger } from '../../logger.js'
import type { Database } from '../database.js'
import { LocalHints } from '../hints.js'
import { createPool } from '../pool.js'
import { runTransaction } from '../transaction.js'
import { lockDirectory } from './directory.js'
import { ThreadSocket } from './socket.js'
import { keepUp } from './upkeep.js'

const UPKEEP_EVERY_MS = 2000

/**
 * Opens PGlite in `directory`, behind a `pg` pool of one connection: SQL, types and errors are
 * then the same as with a server. A storage failure is final, since a failed sync may have dropped writes.
 */
export async function openEmbedded(directory: string, logger: Logger): Promise<Database> {
  const { databasePath, unlock } = await lockDirectory(directory)
  let failure: EvenkeelError | undefined
  const fail = (reason: string): EvenkeelError => {
    failure ??= new EvenkeelError(
      'storage-failed',
      `The embedded database in ${directory} failed: ${reason}. Check the disk and start again.`,
    )
    return failure
  }

  let vacated = Promise.resolve()
  const pool = createPool({
    max: 1,
    idleTimeoutMillis: 0,
    // Spelled out so that PG* variables meant for a server do not apply.
    host: 'localhost',
    user: 'postgres',
    database: 'postgres',
    ssl: false,
    stream() {
      const socket = new ThreadSocket(databasePath, vacated, fail)
      vacated = socket.vacated
      if (failure) socket.destroy(failure)
      return socket
    },
  })

  const closing = new Bell()
  let closed = false
  const upkeep = closing.repeat(
    UPKEEP_EVERY_MS,
    () => !closed && !failure,
    () =>
      keepUp(pool).catch((error: unknown) =>
        logger.warn({ error: messageOf(error) }, 'Database upkeep failed'),
      ),
  )

  const id = `evenkeel-${randomUUID()}`
  return {
    kind: 'embedded',
    id,
    hints: new LocalHints(),
    transaction: (work, options) => runTransaction({ id, pool }, work, options),
    async close() {
      closed = true
      closing.ring()
      await upkeep
      await pool.end()
      await vacated
      unlock()
    },
  }
}
