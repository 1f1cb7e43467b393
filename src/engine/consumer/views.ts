import pg from 'pg'
import type { Sql } from '../database/database.js'

// Outside readers use views, whose names stay the same whichever generation holds the tables.
// A view is replaced in place wherever PostgreSQL allows it, so its grants and dependents stay.

interface Relation {
  name: string
  /** `"name" type collation` of each column, in order. */
  columns: string[]
  /** A select list of nulls in the same shape. */
  nulls: string
}

const { escapeIdentifier: quote } = pg

export function viewSchemaOf(consumer: string): string {
  return `evenkeel_${consumer}`
}

/** No consumer's name has a double underscore, so a generation cannot be taken for another's views. */
export function generationOf(consumer: string, number: number): string {
  return `${viewSchemaOf(consumer)}__${number}`
}

/** Unties the views from their tables, which a migration could not alter otherwise. */
export async function detachViews(sql: Sql, viewSchema: string): Promise<void> {
  for (const { name, nulls } of await relationsOf(sql, viewSchema)) {
    await sql.query(`create or replace view ${quote(viewSchema)}.${quote(name)} as select ${nulls}`)
  }
}

/** Leaves one view for each table or view of the generation. */
export async function attachViews(sql: Sql, viewSchema: string, generation: string): Promise<void> {
  await sql.query(`create schema if not exists ${quote(viewSchema)}`)
  const tables = await relationsOf(sql, generation)
  const grants: string[] = []
  for (const view of await relationsOf(sql, viewSchema)) {
    const table = tables.find(({ name }) => name === view.name)
    const onlyGrew = table && view.columns.every((column, index) => column === table.columns[index])
    if (onlyGrew) continue
    const name = `${quote(viewSchema)}.${quote(view.name)}`
    if (table)
      grants.push(...(await readersOf(sql, name)).map((role) => `grant select on ${name} to ${role}`))
    await sql.query(`drop view ${name}`)
  }
  for (const { name } of tables) {
    await sql.query(
      `create or replace view ${quote(viewSchema)}.${quote(name)} as select * from ${quote(generation)}.${quote(name)}`,
    )
  }
  for (const grant of grants) await sql.query(grant)
}

async function readersOf(sql: Sql, view: string): Promise<string[]> {
  const rows = await sql<{ role: string }>`
    select coalesce(nullif(grantee, 0)::regrole::text, 'public') as role from pg_class, aclexplode(relacl)
    where oid = ${view}::regclass and privilege_type = 'SELECT'`
  return rows.map(({ role }) => role)
}

function relationsOf(sql: Sql, schema: string): Promise<Relation[]> {
  return sql<Relation>`
    select relname as name,
           array_agg(format('%I %s', attname, type) order by attnum) as columns,
           string_agg(format('null::%s as %I', type, attname), ', ' order by attnum) as nulls
    from pg_class
    join pg_attribute on attrelid = pg_class.oid and attnum > 0 and not attisdropped,
    concat(format_type(atttypid, atttypmod), ' collate ' || nullif(attcollation, 0)::regcollation) as type
    where relnamespace = to_regnamespace(quote_ident(${schema})) and relkind in ('r', 'p', 'v', 'm') and not relispartition
    group by relname`
}
