import type { Sql } from '../database/database.js'

export interface Column {
  /** Quoted. */
  name: string
  type: string
}

export interface Table {
  oid: number
  schema: string
  /** With its schema, quoted. */
  name: string
  /** Those that can be written, so not the generated ones. */
  columns: Column[]
}

/** Every table in the database that holds rows of its own, except those of PostgreSQL and its extensions. */
export function readTables(sql: Sql): Promise<Table[]> {
  return sql<Table>`
    select c.oid, nspname as schema, format('%I.%I', nspname, relname) as name, (
      select coalesce(json_agg(json_build_object(
        'name', quote_ident(attname), 'type', format_type(atttypid, atttypmod)
      ) order by attnum), '[]')
      from pg_attribute where attrelid = c.oid and attnum > 0 and not attisdropped and attgenerated = ''
    ) as columns
    from pg_class c join pg_namespace n on n.oid = relnamespace
    where relkind = 'r' and nspname <> 'information_schema' and nspname !~ '^pg_'
      and not exists (select from pg_depend where classid = 'pg_class'::regclass and objid = c.oid and deptype = 'e')
    order by nspname, relname`
}
