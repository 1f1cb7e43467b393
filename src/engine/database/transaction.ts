import { AsyncLocalStorage } from 'node:async_hooks'
import type pg from 'pg'
import { EvenkeelError, messageOf } from '../errors.js'
import { type Backend, endAbandoned } from './abandoned.js'
import { onlyRow, type Sql, type TransactionOptions } from './database.js'
import { Session } from './session.js'
import { misuse, sqlOf } from './sql.js'

export const DEFAULT_TIMEOUT_MS = 60_000

/** Lets the server's own timeout speak first, since its error says more than silence does. */
const SILENCE_MARGIN_MS = 5000

let current: AsyncLocalStorage<Session> | undefined = new AsyncLocalStorage()

/** Ends the check below for this process. Before Node 24 it hooks every promise, at a tenth of a busy server's time. */
export function trustTransactions(): void {
  current = undefined
}

/** The embedded database has one connection and would deadlock, so every mode refuses alike. */
export function assertOutsideTransaction(): void {
  if (!current?.getStore()?.open) return
  throw misuse(
    'The engine was called from inside one of its own transactions. Use the sql that was passed in.',
  )
}

/** One opening of a database. */
export interface Connections {
  id: string
  pool: pg.Pool
  /**
   * For ending on a server what a dropped connection left running, even while `pool` is full.
   * The embedded database has none, since it stops with its connection.
   */
  spare?: pg.Pool
}

/** Runs `work` in a transaction. Whatever goes wrong with the database itself is `database-unavailable`. */
export async function runTransaction<T>(
  { id, pool, spare }: Connections,
  work: (sql: Sql, opened: unknown) => Promise<T>,
  {
    readOnly = false,
    snapshot = false,
    scripts = false,
    timeoutMs = DEFAULT_TIMEOUT_MS,
    opening = 'null',
  }: TransactionOptions = {},
): Promise<T> {
  assertOutsideTransaction()
  const client = await pool.connect().catch(throwUnavailable)
  const session = new Session(client, { readOnly, silenceMs: timeoutMs && timeoutMs + SILENCE_MARGIN_MS })
  const sql = sqlOf((statement) => session.query(statement, scripts && !statement.values))
  let backend: Backend | undefined
  try {
    // Settings are local, which suits a pooler. Locking relies on read committed, and an
    // acknowledgement on a synchronous commit, whatever the server's defaults are.
    const begin = `
      begin isolation level ${snapshot ? 'repeatable read' : 'read committed'} ${readOnly ? 'read only' : ''};
      set local application_name = '${id}';
      set local statement_timeout = ${timeoutMs};
      set local idle_in_transaction_session_timeout = ${timeoutMs || DEFAULT_TIMEOUT_MS};
      set local jit = off;
      select set_config('synchronous_commit', 'on', true) where current_setting('synchronous_commit') = 'off';
      select pg_backend_pid() as pid, extract(epoch from now())::text as began, ${opening} as opened`
    const { opened, ...own } = onlyRow<Backend & { opened: unknown }>(
      (await session.query({ text: begin }, true)).rows,
    )
    backend = own
    const working = current ? current.run(session, work, sql, opened) : work(sql, opened)
    const result = await Promise.race([working, session.lost])
    // What was read stands however the transaction ends, so nobody need wait for that.
    if (readOnly) session.commit().catch(() => session.rollBack())
    else await session.commit()
    return result
  } catch (error) {
    if (!(await session.rollBack()) && backend && spare) {
      const ending = endAbandoned([pool, spare], backend)
      if (session.outage) ending.catch(() => {})
      else await ending.catch(throwUnavailable)
    }
    // Only this connection's own fate counts: a handler's error from some other socket is not an outage.
    if (session.outage) throwUnavailable(session.outage)
    throw error
  }
}

function throwUnavailable(cause: unknown): never {
  if (cause instanceof EvenkeelError) throw cause
  throw new EvenkeelError('database-unavailable', `The database is unavailable: ${messageOf(cause)}.`, {
    cause,
  })
}
