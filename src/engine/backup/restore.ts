import pg from 'pg'
import { attachViews } from '../consumer/views.js'
import { onlyRow, type Sql } from '../database/database.js'
import { hasStore, tooNew } from '../database/migrate.js'
import { type StoreOptions, withDatabase } from '../database/open.js'
import { engineSchema, migrateEngine, setUp } from '../database/store.js'
import { holdEffects } from '../effects/hold.js'
import { EvenkeelError, messageOf } from '../errors.js'
import { readTables, type Table } from './catalog.js'
import { type BackedUpSchema, type BackupSummary, type Bytes, readBackup, TEXT_SETTINGS } from './format.js'
import { clearTheWay, insertion, type Statement } from './loading.js'

type Run = (statement: Statement, values?: unknown[]) => Promise<void>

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
  const run: Run = async ({ schema, text }, values) => {
    await sql`select set_config('search_path', concat(quote_ident(nullif(${schema}, 'evenkeel')) || ', ', ${path}::text), true)`
    await sql.query(text, values)
    await sql`select set_config('search_path', ${path}, true)`
  }

  let tables: Table[] = []
  let afterwards: Statement[] = []
  const summary = await readBackup(input, {
    async header({ schemas }) {
      await makeSchemas(sql, run, schemas)
      await sql.query(TEXT_SETTINGS)
      const names = schemas.map(({ name }) => name)
      tables = (await readTables(sql)).filter(({ schema }) => names.includes(schema))
      afterwards = await clearTheWay(sql, names, tables)
    },
    rows: (start, rows) => run(insertion(tables, start), [`[${rows}]`]),
    async trailer({ sequences }) {
      await sql`
        select setval(name, last, called)
        from json_to_recordset(${JSON.stringify(sequences)}) as given (name regclass, last bigint, called boolean)`
    },
  })
  for (const statement of afterwards) await run(statement)

  await migrateEngine(sql, true)
  // A rehearsal's copies of a user's tables are in no backup.
  await sql`delete from evenkeel.replays where schema not in (select schema from evenkeel.migrations)`
  // No process has these in hand, so they need not wait for their claims to run out.
  await sql`update evenkeel.effects set state = 'pending', due_micros = evenkeel.now_micros() where state = 'sending'`
  await holdEffects(sql, { by: 'restore', note: `The backup is from ${summary.takenAt}.` })
  return summary
}

async function checkNoStore(sql: Sql): Promise<void> {
  if (!(await hasStore(sql))) return
  throw new EvenkeelError(
    'database-unsuitable',
    'There is a store here already, and a restore replaces nothing. Name a new directory, or an empty database.',
  )
}

/**
 * As they were when the backup was taken, so that any later migrations find the rows that they expect.
 * A migration may read another consumer's views, so a schema that fails is tried again after the others.
 */
async function makeSchemas(sql: Sql, run: Run, schemas: readonly BackedUpSchema[]): Promise<void> {
  const failures: { schema: BackedUpSchema; error: unknown }[] = []
  for (const schema of schemas) {
    await sql`savepoint making`
    await makeSchema(sql, run, schema).catch(async (error: unknown) => {
      if (schema.name === engineSchema.schema) throw error
      failures.push({ schema, error })
      await sql`rollback to savepoint making`
    })
    await sql`release savepoint making`
  }
  if (failures.length === schemas.length) throw failures[0]?.error
  if (failures.length > 0)
    await makeSchemas(
      sql,
      run,
      failures.map(({ schema }) => schema),
    )
}

async function makeSchema(sql: Sql, run: Run, { name, views, migrations }: BackedUpSchema): Promise<void> {
  if (name !== engineSchema.schema) await sql.query(`create schema ${pg.escapeIdentifier(name)}`)
  else if (migrations.slice(engineSchema.migrations.length).some(({ compatible }) => !compatible))
    throw tooNew(engineSchema.owner)
  for (const migration of migrations) {
    try {
      // Seeded rows may rely on a check that is deferred, but none may be pending when their table is emptied.
      await run({
        schema: name,
        text: `set constraints all deferred; ${migration.sql}\n; set constraints all immediate`,
      })
    } catch (cause) {
      const message = `Migration ${migration.number} (${migration.name}) of the schema ${name} failed: ${messageOf(cause)}`
      throw new EvenkeelError('migration-failed', message, { cause })
    }
  }
  await sql`discard temp`
  if (views) await attachViews(sql, views, name)
}
