// A handler can reach any table: by its full name, or through a view, a function or a trigger. Grants
// would need a role that the engine may not be allowed to make. But every write takes a lock, and
// keeps it until the transaction ends, so the locks say what was written while it can still be undone.

import type { Sql } from '../database/database.js'
import { replayFailed } from './replay.js'

/** What writing rows, drawing from a sequence, truncating, altering and dropping take. */
const WRITING = ['RowExclusiveLock', 'ExclusiveLock', 'AccessExclusiveLock']

interface Relation {
  oid: number
  name: string
}

/**
 * Runs `work` with the schema's tables under their plain names. Throws, and so rolls back, if it wrote
 * outside the schema, other than to the tables that are `exempt`.
 */
export async function isolated<T>(
  sql: Sql,
  schema: string,
  work: () => Promise<T>,
  exempt: string[] = [],
): Promise<T> {
  await sql`select evenkeel.use_schema(${schema})`
  // Named beforehand, since one that is dropped has no name afterwards.
  const outside = await relationsOutside(sql, schema)
  const before = new Set((await heldLocks(sql)).map(({ lock }) => lock))
  const result = await work()
  // A deferred trigger would otherwise write at commit, after the look.
  await sql`set constraints all immediate`
  const taken = new Set((await heldLocks(sql)).flatMap(({ lock, oid }) => (before.has(lock) ? [] : oid)))
  const written = outside.filter(({ oid, name }) => taken.has(oid) && !exempt.includes(name))
  if (written.length === 0) return result
  const names = written.slice(0, 5).map(({ name }) => name)
  throw replayFailed(
    `The code wrote to ${names.join(', ')}, outside the replay's tables, and was rolled back. It must use plain table names, and a consumer without migrations must list them all in tables.`,
  )
}

/** The tables, views and sequences that the schema does not hold. */
function relationsOutside(sql: Sql, schema: string): Promise<Relation[]> {
  return sql<Relation>`
    select c.oid, format('%I.%I', nspname, relname) as name
    from pg_class c join pg_namespace n on n.oid = relnamespace
    where relkind in ('r', 'p', 'v', 'm', 'f', 'S') and nspname not in (${schema}, 'information_schema') and nspname !~ '^pg_'
    order by nspname, relname`
}

function heldLocks(sql: Sql): Promise<{ oid: number; lock: string }[]> {
  return sql`
    select relation as oid, relation || ' ' || mode as lock from pg_locks
    where pid = pg_backend_pid() and locktype = 'relation' and mode = any(${WRITING}::text[])`
}
