// Which of a schema's columns and sequences its migrations made. A restore can make and fill only those.

import type { Sql } from './database.js'

export interface Part {
  /** Such as `invoices.total numeric(10,2)`, or a sequence's name. */
  text: string
  /** Its table's and its own. */
  names: string[]
}

/** Types go by their plain names, so that the search path has no say. */
export function listParts(sql: Sql, schema: string): Promise<Part[]> {
  return sql<Part>`
    select concat(relname, '.' || attname, ' ' || regexp_replace(format_type(atttypid, atttypmod), '^.*\\.', '')) as text,
           array_remove(array[relname, attname]::text[], null) as names
    from pg_class c left join pg_attribute on attrelid = c.oid and relkind = 'r' and attnum > 0 and not attisdropped
    where relnamespace = to_regnamespace(quote_ident(${schema})) and relkind in ('r', 'S') order by relname, attnum`
}

/** Those that are in the schema, and that no migration made. */
export async function findStrays(sql: Sql, schema: string): Promise<Part[]> {
  const [last] = await sql<{ made: string[] }>`
    select made from evenkeel.migrations where schema = ${schema} order by number desc limit 1`
  const made = new Set(last?.made)
  return (await listParts(sql, schema)).filter(({ text }) => !made.has(text))
}

/** What counts as made once a migration has run. It takes up the strays that it names, as `if not exists` does. */
export function madeBy(migration: string, parts: readonly Part[], strays: readonly Part[]): string[] {
  const isNamed = (name: string) => migration.toLowerCase().includes(name.toLowerCase())
  const left = new Set(strays.filter(({ names }) => !names.every(isNamed)).map(({ text }) => text))
  return parts.map(({ text }) => text).filter((text) => !left.has(text))
}
