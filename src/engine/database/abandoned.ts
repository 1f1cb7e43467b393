import { setTimeout as sleep } from 'node:timers/promises'
import type pg from 'pg'

const ANSWER_WITHIN_MS = 3000

/** Closing a pool waits for its queries. Past this, the transaction's own timeouts are left to end it. */
const GIVE_UP_AFTER_MS = 10_000

/** Names one transaction, even where a pooler hands its backend on to others. */
export interface Backend {
  pid: number
  began: string
}

/**
 * Ends a transaction whose connection was dropped: the server does not notice that while it works, and
 * would keep the locks. Resolves if the statement that never answered was slow, and rejects if the
 * server or the connection was at fault. It asks through every pool, since any one may have no connection to give.
 */
export async function endAbandoned(pools: readonly pg.Pool[], { pid, began }: Backend): Promise<void> {
  const text = `
    select pg_terminate_backend(pid), state like 'idle%' as idle from pg_stat_activity
    where pid = $1 and extract(epoch from xact_start) = $2`
  const query = { text, values: [pid, began], query_timeout: GIVE_UP_AFTER_MS }
  const answer = Promise.any(pools.map((pool) => pool.query<{ idle: boolean }>({ ...query }))).catch(
    ({ errors }: AggregateError) => Promise.reject(errors[0]),
  )
  const { rows } = await Promise.race([answer, silence()])
  if (rows[0]?.idle) throw new Error('the connection went silent')
}

async function silence(): Promise<never> {
  await sleep(ANSWER_WITHIN_MS, undefined, { ref: false })
  throw new Error(`no answer for ${ANSWER_WITHIN_MS / 1000} s`)
}
