// What goes into a backup. It is only what a restore can make again from the migrations, and nothing is left out unasked.

import { viewSchemaOf } from '../consumer/views.js'
import type { Sql } from '../database/database.js'
import { findStrays } from '../database/made.js'
import { EvenkeelError } from '../errors.js'
import { readTables, type Table } from './catalog.js'
import type { BackedUpSchema } from './format.js'

/** The leases of the processes that run now. */
const LEFT_OUT = 'evenkeel.members'

export interface Contents {
  schemas: BackedUpSchema[]
  tables: Table[]
}

/** Finds them, and keeps their tables as they are until the transaction ends. */
export async function holdContents(sql: Sql, skipOtherTables: boolean): Promise<Contents> {
  const all = await readTables(sql)
  if (!all.some(({ name }) => name === 'evenkeel.migrations')) throw refusal('The database holds no store.')
  const schemas = await readSchemas(sql)
  const isOurs = ({ schema }: Table) => schemas.some(({ name }) => name === schema)

  const others = all.filter((table) => !isOurs(table))
  if (others.length > 0 && !skipOtherTables) {
    throw refusal(
      `The database also has tables that no migration made in a consumer's schema: ${some(others.map(({ name }) => name))}. If a handler writes to them, a backup without them would take their events for applied, so back up the whole database instead. If none does, add --skip-other-tables.`,
    )
  }
  const tables = all.filter((table) => isOurs(table) && table.name !== LEFT_OUT)
  await lock(sql, tables)
  await checkNoKeyLeadsOut(sql, tables, others)
  for (const { name } of schemas) await checkMadeByMigrations(sql, name)
  return { schemas, tables }
}

/** The engine's first. */
async function readSchemas(sql: Sql): Promise<BackedUpSchema[]> {
  const rows = await sql<Omit<BackedUpSchema, 'views'> & { consumer: string | null }>`
    select schema as name, c.name as consumer, json_agg(json_build_object(
      'number', number, 'name', m.name, 'sql', sql, 'compatible', compatible
    ) order by number) as migrations
    from evenkeel.migrations m left join evenkeel.consumers c on live_schema = schema
    group by schema, c.id order by schema <> 'evenkeel', c.id, schema`
  return rows.map(({ name, consumer, migrations }) => ({
    name,
    views: consumer && viewSchemaOf(consumer),
    migrations,
  }))
}

/** A table that was rewritten or truncated between the snapshot and the lock would look empty. */
async function lock(sql: Sql, tables: readonly Table[]): Promise<void> {
  await sql.query(`lock ${tables.map(({ name }) => name)} in access share mode`)
  const rewritten = await sql`
    select from pg_class
    where oid = any(${tables.map(({ oid }) => oid)}::oid[]) and relfilenode is distinct from pg_relation_filenode(oid)`
  if (rewritten.length > 0) throw refusal('A table was altered just as the backup began. Take it again.')
}

async function checkMadeByMigrations(sql: Sql, schema: string): Promise<void> {
  const strays = (await findStrays(sql, schema)).map(({ text }) => text)
  if (strays.length === 0) return
  throw refusal(
    `No migration made these in the schema ${schema}, so a restore could not: ${some(strays)}. Add a migration that makes them if they do not exist, or back up the whole database instead.`,
  )
}

async function checkNoKeyLeadsOut(
  sql: Sql,
  tables: readonly Table[],
  others: readonly Table[],
): Promise<void> {
  const [oids, otherOids] = [tables, others].map((group) => group.map(({ oid }) => oid))
  const [key] = await sql<{ name: string; other: string }>`
    select conrelid::regclass::text as name, confrelid::regclass::text as other from pg_constraint
    where conrelid = any(${oids}::oid[]) and confrelid = any(${otherOids}::oid[])`
  if (key)
    throw refusal(`${key.name} has a foreign key to ${key.other}, so back up the whole database instead.`)
}

function some(names: readonly string[]): string {
  return `${names.slice(0, 5).join(', ')}${names.length > 5 ? ` and ${names.length - 5} more` : ''}`
}

function refusal(message: string): EvenkeelError {
  return new EvenkeelError('backup-refused', message)
}
