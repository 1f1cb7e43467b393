// What goes into a backup. It is only what a restore can make again from the migrations, and nothing is left out unasked.

import { viewSchemaOf } from '../consumer/views.js'
import { onlyRow, type Sql } from '../database/database.js'
import { listColumns } from '../database/migrate.js'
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

  const others = all.filter((table) => !isOurs(table)).map(({ name }) => name)
  if (others.length > 0 && !skipOtherTables) {
    throw refusal(
      `The database also has tables that no migration made in a consumer's schema: ${some(others)}. If a handler writes to them, a backup without them would take their events for applied, so back up the whole database instead. If none does, add --skip-other-tables.`,
    )
  }
  const tables = all.filter((table) => isOurs(table) && table.name !== LEFT_OUT)
  await lock(sql, tables)
  for (const { name } of schemas) await checkMadeByMigrations(sql, name)
  return { schemas, tables }
}

/** The engine's first, and then the live ones, in case a migration reads another consumer's views. */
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
  const { columns: made } = onlyRow(
    await sql<{ columns: string[] }>`
      select columns from evenkeel.migrations where schema = ${schema} order by number desc limit 1`,
  )
  const known = new Set(made)
  const added = (await listColumns(sql, schema)).filter((column) => !known.has(column))
  if (added.length === 0) return
  throw refusal(
    `No migration made these columns of the schema ${schema}, so a restore could not: ${some(added)}. Add a migration that makes them if they do not exist, or back up the whole database instead.`,
  )
}

function some(names: readonly string[]): string {
  return `${names.slice(0, 5).join(', ')}${names.length > 5 ? ` and ${names.length - 5} more` : ''}`
}

function refusal(message: string): EvenkeelError {
  return new EvenkeelError('backup-refused', message)
}
