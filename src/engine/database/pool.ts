import pg from 'pg'

/** A pool whose failing connections cannot end the process, as an `error` event without a listener would. */
export function createPool(config: pg.PoolConfig): pg.Pool {
  const ignore = (): void => {}
  // The pool drops an idle connection that fails. One that fails as it is handed over fails its next statement.
  return new pg.Pool(config).on('error', ignore).on('connect', (client) => client.on('error', ignore))
}
