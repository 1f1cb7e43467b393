import pg from 'pg'
import { attachViews } from '../consumer/views.js'
import { onlyRow, type Sql } from '../database/database.js'
import { tooNew } from '../database/migrate.js'
import { type StoreOptions, withDatabase } from '../database/open.js'
import { engineSchema, migrateEngine, setUp } from '../database/store.js'
import { holdEffects } from '../effects/hold.js'
import { EvenkeelError, messageOf } from '../errors.js'
import { readTables, type Table } from './catalog.js'
import {
  type BackedUpSchema,
  type BackupSummary,
  type Bytes,
  invalidBackup,
  readBackup,
  type TableStart,
  TEXT_SETTINGS,
} from './format.js'

/**
 * Fills a database that has no store from a backup, in one transaction, and holds its effects.
 * It runs the migrations that are in the backup, so it needs no app, and must be able to trust the file.
 */
export function restore(store: StoreOptions, input: Bytes): Promise<BackupSummary> {
  return withDatabase(store, (database) => setUp(database, (sql) => restoreInto(sql, input)))
}

async function restoreInto(sql: Sql, input: Bytes): Promise<BackupSummary> {
  await checkNoStore(sql)
  const { path } = onlyRow(await sql<{ path: string }>`select current_setting('search_path') as path`)
  let tables: Table[] = []
  let afterwards: string[] = []
  const summary = await readBackup(input, {
    async header({ schemas }) {
      for (const schema of schemas) {
        await makeSchema(sql, schema)
        await sql`select set_config('search_path', ${path}, true)`
      }
      await sql.query(TEXT_SETTINGS)
      const names = schemas.map(({ name }) => name)
      tables = (await readTables(sql)).filter(({ schema }) => names.includes(schema))
      afterwards = await clearTheWay(sql, names, tables)
    },
    rows: (start, rows) => insertRows(sql, tables, start, rows),
    async trailer({ sequences }) {
      await sql`
        select setval(name, last) from json_to_recordset(${JSON.stringify(sequences)}) as given (name regclass, last bigint)`
    },
  })
  for (const statement of afterwards) await sql.query(statement)

  await migrateEngine(sql, true)
  // A rehearsal's copies of a user's tables are in no backup.
  await sql`delete from evenkeel.replays where schema not in (select schema from evenkeel.migrations)`
  // No process has these in hand, so they need not wait for their claims to run out.
  await sql`update evenkeel.effects set state = 'pending', due_micros = evenkeel.now_micros() where state = 'sending'`
  await holdEffects(sql, { by: 'restore', note: `The backup is from ${summary.takenAt}.` })
  return summary
}

async function checkNoStore(sql: Sql): Promise<void> {
  if ((await sql`select where to_regclass('evenkeel.migrations') is not null`).length === 0) return
  throw new EvenkeelError(
    'database-unsuitable',
    'There is a store here already, and a restore replaces nothing. Name a new directory, or an empty database.',
  )
}

/** As it was when the backup was taken. Any later migrations then find the rows that they expect. */
async function makeSchema(sql: Sql, { name, views, migrations }: BackedUpSchema): Promise<void> {
  const isEngine = name === engineSchema.schema
  if (isEngine && migrations.slice(engineSchema.migrations.length).some(({ compatible }) => !compatible))
    throw tooNew(engineSchema.owner)
  if (!isEngine) {
    await sql.query(`create schema ${pg.escapeIdentifier(name)}`)
    await sql`select evenkeel.use_schema(${name})`
  }
  for (const migration of migrations) {
    await sql.query(migration.sql).catch((cause: unknown) => {
      const message = `Migration ${migration.number} (${migration.name}) of the schema ${name} failed: ${messageOf(cause)}`
      throw new EvenkeelError('migration-failed', message, { cause })
    })
  }
  if (views) await attachViews(sql, views, name)
}

/**
 * Lets rows in as they are and in any order: without those that a migration seeded, foreign keys or
 * triggers. Returns the statements that bring the last two back, and all that follows from the rows.
 */
async function clearTheWay(sql: Sql, schemas: string[], tables: readonly Table[]): Promise<string[]> {
  const steps = await sql<{ before: string | null; after: string }>`
    with ours as (
      select c.oid, c.oid::regclass as name, relkind from pg_class c join pg_namespace n on n.oid = relnamespace
      where nspname = any(${schemas}::text[])
    )
    select before, after from (
      select 1, name, format('alter table %s drop constraint %I', name, conname),
             format('alter table %s add constraint %I %s', name, conname, pg_get_constraintdef(c.oid))
      from pg_constraint c join ours on ours.oid = conrelid where contype = 'f' and conparentid = 0
      union all
      select 2, name, format('alter table %s disable trigger %I', name, tgname),
             format('alter table %s enable %s trigger %I', name, case tgenabled when 'A' then 'always' end, tgname)
      from pg_trigger join ours on ours.oid = tgrelid
      where relkind = 'r' and tgenabled in ('O', 'A') and tgfoid::regproc::text !~ '^"RI_FKey_|^unique_key_recheck$'
      union all
      select 3, name, null, format('refresh materialized view %s', name) from ours where relkind = 'm'
    ) steps (rank, name, before, after) order by rank, name`
  for (const { before } of steps) if (before) await sql.query(before)
  const names = tables.map(({ name }) => name)
  await sql.query(`truncate ${names}`)
  return [...steps.map(({ after }) => after), `analyze ${names}`]
}

async function insertRows(
  sql: Sql,
  tables: readonly Table[],
  { table, columns }: TableStart,
  rows: string[],
): Promise<void> {
  const made = tables.find(({ name }) => name === table)?.columns
  const values = columns.map((column, index) => {
    const type = made?.find(({ name }) => name === column)?.type
    if (!type)
      throw invalidBackup(`The backup has rows for ${table}.${column}, which none of its migrations makes.`)
    return `(row ->> ${index})::${type}`
  })
  await sql.query(
    `insert into ${table} (${columns}) overriding system value select ${values} from jsonb_array_elements($1) as row`,
    [`[${rows}]`],
  )
}
