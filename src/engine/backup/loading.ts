// Rows go in as they were and in any order, so nothing may check one against another, or act on one, meanwhile.

import type { Sql } from '../database/database.js'
import type { Table } from './catalog.js'
import { invalidBackup, type TableStart } from './format.js'

export interface Statement {
  /** Whose tables and functions it may use by their plain names. */
  schema: string
  text: string
}

/** Takes away the rows that migrations seeded, and all that is in the way. Returns what brings the latter back. */
export async function clearTheWay(
  sql: Sql,
  schemas: string[],
  tables: readonly Table[],
): Promise<Statement[]> {
  const steps = await sql<Statement & { before: string | null }>`
    with ours as (
      select c.oid, nspname as schema, format('%I.%I', nspname, relname) as name, relkind
      from pg_class c join pg_namespace n on n.oid = relnamespace where nspname = any(${schemas}::text[])
    ), acting as (
      select tgrelid as oid, format('trigger %I', tgname) as what, tgenabled as enabled from pg_trigger
      where tgfoid::regproc::text !~ '^"RI_FKey_|^unique_key_recheck$'
      union all
      select ev_class, format('rule %I', rulename), ev_enabled from pg_rewrite
    )
    select schema, before, text from (
      select 1, ours.oid, schema, format('alter table %s drop constraint %I', name, conname),
             format('alter table %s add constraint %I %s', name, conname, pg_get_constraintdef(c.oid))
      from pg_constraint c join ours on ours.oid = conrelid
      where contype = 'f' and conparentid = 0 or contype = 'c' and not convalidated and coninhcount = 0
      union all
      select 2, oid, schema, format('alter table %s disable %s', name, what),
             format('alter table %s enable %s %s', name, case enabled when 'A' then 'always' end, what)
      from acting join ours using (oid) where relkind = 'r' and enabled in ('O', 'A')
      union all
      select 3, oid, schema, null, format('refresh materialized view %s', name) from ours where relkind = 'm'
      union all
      select 4, oid, schema, null, format('analyze %s', name) from ours where relkind in ('r', 'm')
    ) steps (rank, oid, schema, before, text) order by rank, oid`
  for (const { before } of steps) if (before) await sql.query(before)
  await sql.query(`truncate ${tables.map(({ name }) => name)}`)
  return steps
}

/** The statement that inserts a table's rows from `$1`, a JSON array of them. */
export function insertion(tables: readonly Table[], { table, columns }: TableStart): Statement {
  const made = tables.find(({ name }) => name === table)
  const values = columns.map((column, index) => {
    const type = made?.columns.find(({ name }) => name === column)?.type
    if (type) return `(row ->> ${index})::${type}`
    throw invalidBackup(`The backup has rows for ${table}.${column}, which none of its migrations makes.`)
  })
  return {
    schema: made?.schema as string,
    text: `insert into ${table} (${columns}) overriding system value select ${values} from jsonb_array_elements($1) as row`,
  }
}
