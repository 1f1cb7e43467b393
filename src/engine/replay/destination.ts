// A replay's schema: made by the consumer's migrations, or of empty copies of the tables that it names.

import pg from 'pg'
import type { Consumer } from '../consumer/consumer.js'
import { onlyRow, type Sql } from '../database/database.js'
import { pendingMigrations, runMigrations } from '../database/migrate.js'
import { EvenkeelError } from '../errors.js'
import { quote } from '../event/text.js'
import { isolated } from './isolation.js'
import { replayFailed } from './replay.js'

const FIRST_USER_OID = 16_384

const { escapeIdentifier: identifier, escapeLiteral: literal } = pg

export async function createDestination(sql: Sql, consumer: Consumer, schema: string): Promise<void> {
  await sql.query(`create schema ${identifier(schema)}`)
  if (consumer.migrations) return migrateDestination(sql, consumer, schema)
  if (!consumer.tables) {
    throw replayFailed(
      `Consumer ${consumer.name} has no migrations. To rehearse a replay into empty copies of the tables that it writes, list them in its option tables.`,
    )
  }
  for (const [table, live] of await findUsersTables(sql, consumer)) await copyEmpty(sql, live, schema, table)
}

/** Runs the migrations that the schema lacks, as tables that were live before an upgrade do. */
export async function migrateDestination(
  sql: Sql,
  { name, migrations = [] }: Consumer,
  schema: string,
): Promise<void> {
  const { count } = onlyRow(
    await sql<{ count: number }>`select count(*)::int from evenkeel.migrations where schema = ${schema}`,
  )
  if (count > migrations.length) {
    throw replayFailed(
      `The replay's tables have had ${count} migrations, and this code has ${migrations.length}. Use the code that made them.`,
    )
  }
  const target = { schema, owner: `the replay of consumer ${name}`, migrations }
  const pending = await pendingMigrations(sql, target, true)
  if (pending.length > 0)
    await isolated(sql, schema, () => runMigrations(sql, target, pending), ['evenkeel.migrations'])
}

/** The full name of each table that a consumer without migrations lists. Call it before a replay's schema hides them. */
export async function findUsersTables(
  sql: Sql,
  { name, tables = {} }: Consumer,
): Promise<Map<string, string>> {
  await sql`select evenkeel.use_schema(null)`
  const rows = await sql<{ table: string; live: string | null }>`
    select listed as table, relnamespace::regnamespace || '.' || quote_ident(relname) as live
    from unnest(${Object.keys(tables)}::text[]) as listed left join pg_class on oid = to_regclass(quote_ident(listed))`
  const missing = rows.find(({ live }) => live === null)
  if (missing)
    throw replayFailed(
      `Consumer ${name} lists the table ${quote(missing.table)}, which is not on the search path. Give its exact name, without a schema.`,
    )
  return new Map(rows.map(({ table, live }) => [table, live as string]))
}

async function copyEmpty(sql: Sql, live: string, schema: string, table: string): Promise<void> {
  const copy = `${identifier(schema)}.${identifier(table)}`
  await sql.query(`create table ${copy} (like ${live} including all)`)
  // A copied `serial` would still draw from the live sequence.
  const serials = await sql<{ column: string; oid: number }>`
    select attname as column, d.oid from pg_attrdef d join pg_attribute on (attrelid, attnum) = (adrelid, adnum)
    where adrelid = ${copy}::regclass and pg_get_expr(adbin, adrelid) ~ '^nextval\\([^()]*\\)$'`
  for (const { column, oid } of serials) {
    const sequence = `${identifier(schema)}.serial_${oid}`
    await sql.query(`create sequence ${sequence}`)
    await sql.query(
      `alter table ${copy} alter ${identifier(column)} set default nextval(${literal(sequence)})`,
    )
  }
}

/** `cascade` is for what the schema holds. It would also take another table's column, or a report's view, so those are looked for first. */
export async function dropDestination(sql: Sql, schema: string): Promise<void> {
  const dependents = await sql<{ name: string }>`
    select distinct pg_describe_object(classid, objid, objsubid) as name
    from (select * from pg_depend where deptype in ('n', 'a') and refobjid >= ${FIRST_USER_OID} offset 0) dependencies,
    pg_identify_object(refclassid, refobjid, refobjsubid) needed, pg_identify_object_as_address(classid, objid, objsubid) dependent
    where needed.schema = quote_ident(${schema})
      and object_names[1] <> ${schema} and not starts_with(object_names[1], quote_ident(${schema}) || '.')
    order by 1 limit 5`
  if (dependents.length > 0) {
    const names = dependents.map(({ name }) => name).join('; ')
    throw new EvenkeelError(
      'wrong-action',
      `Nothing was dropped, since this depends on the schema ${schema}: ${names}. Move or remove that first.`,
    )
  }
  await sql.query(`drop schema if exists ${identifier(schema)} cascade`)
  await sql`delete from evenkeel.migrations where schema = ${schema}`
}
