import type pg from 'pg'
import { onlyRow } from '../database.js'

/** Bounds the WAL on disk, and the time that recovery takes after a crash. */
const CHECKPOINT_AFTER_BYTES = 256 * 1024 * 1024

/**
 * One round of what autovacuum and the checkpointer do on a server; PGlite has neither. Each
 * statement takes the connection anew, so other work goes on in between.
 */
export async function keepUp(pool: pg.Pool): Promise<void> {
  await pool.query('select pg_stat_force_next_flush()')
  const tables = await pool.query<{ name: string; vacuum: boolean }>(`
    select name, vacuum from (
      select format('%I.%I', schemaname, relname) as name,
             n_dead_tup > 500 + 0.2 * n_live_tup or n_ins_since_vacuum > 10000 + 0.5 * n_live_tup as vacuum,
             n_mod_since_analyze > 10000 + 0.5 * n_live_tup as stale
      from pg_stat_user_tables
    ) tables where vacuum or stale`)
  for (const { name, vacuum } of tables.rows) await pool.query(`${vacuum ? 'vacuum' : 'analyze'} ${name}`)

  const { rows } = await pool.query<{ due: boolean }>(
    'select pg_current_wal_insert_lsn() - redo_lsn > $1 as due from pg_control_checkpoint()',
    [CHECKPOINT_AFTER_BYTES],
  )
  if (onlyRow(rows).due) await pool.query('checkpoint')
}
