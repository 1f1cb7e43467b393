// What a sandbox holds after a run.

import type { Registered } from '../engine/consumer/registration.js'
import type { Sql } from '../engine/database/database.js'
import { parseJson } from '../engine/event/json.js'
import type { Identified } from '../engine/event/reading.js'
import { findEntries } from '../engine/intake/entries.js'
import { answersOf, outcomeOf } from '../engine/intake/result.js'
import { type Result, sorted } from './result.js'

export async function readOutcomes(
  sql: Sql,
  consumers: readonly Registered[],
  events: readonly Identified[],
): Promise<string[]> {
  const identities = [...new Set(events.map(({ identity }) => identity))]
  const entries = await findEntries(
    sql,
    consumers.map(({ id }) => id),
    identities,
  )
  return events.map(({ stream, identity, fingerprint }) => {
    const own = entries.filter((entry) => entry.identity === identity)
    const answers = answersOf(consumers, stream.name, own, fingerprint)
    const { status, reason } = answers ? outcomeOf(answers) : { status: 'queued', reason: undefined }
    return reason ? `${status}:${reason}` : status
  })
}

/** Without the columns that a consumer's `tables` says to ignore. */
export async function readRows(sql: Sql, consumers: readonly Registered[]): Promise<Result['rows']> {
  await sql`set local timezone = 'UTC'`
  const tables = await sql<{ owner: string | null; schema: string; table: string; relation: string }>`
    select consumers.name as owner, nspname as schema, relname as table, format('%I.%I', nspname, relname) as relation
    from pg_class join pg_namespace n on n.oid = relnamespace left join evenkeel.consumers on live_schema = nspname
    where relkind in ('r', 'p') and not relispartition and nspname !~ '^(pg_.*|information_schema|evenkeel)$'
    order by owner, nspname, relname`
  const rows: Result['rows'] = {}
  for (const { owner, schema, table, relation } of tables) {
    const ignored = consumers
      .filter(({ name, consumer }) => (owner ? name === owner : !consumer.migrations))
      .flatMap(({ consumer }) => consumer.tables?.[table]?.ignore ?? [])
    const found = await sql.query<{ row: string }>(
      `select (to_jsonb(found.*) - $1::text[])::text as row from ${relation} found`,
      [ignored],
    )
    rows[`${owner ?? schema}.${table}`] = sorted(
      found.map(({ row }) => parseJson(row) as Record<string, unknown>),
    )
  }
  return rows
}

export function readParked(sql: Sql): Promise<Result['parked']> {
  return sql`
    select name as consumer, stream, key, reason, error
    from evenkeel.queues join evenkeel.consumers on id = consumer_id order by name, stream, key`
}
