import { hash } from 'node:crypto'
import { EvenkeelError, messageOf } from '../errors.js'
import { onlyRow, type Sql } from './database.js'
import { findStrays, listParts, madeBy } from './made.js'
import type { Migration } from './migration-files.js'

interface Stored {
  number: number
  checksum: string
  compatible: boolean
}

/** A schema and the migrations that this code has for it. */
export interface Migratable {
  schema: string
  /** Whose it is, as messages say: the engine, or consumer stock. */
  owner: string
  migrations: readonly Migration[]
}

export function tooNew(owner: string): EvenkeelError {
  return new EvenkeelError(
    'store-too-new',
    `A newer release has migrated the tables of ${owner} in a way that this code cannot run on. Upgrade this process.`,
  )
}

export async function hasStore(sql: Sql): Promise<boolean> {
  return onlyRow(await sql<{ has: boolean }>`select to_regclass('evenkeel.migrations') is not null as has`)
    .has
}

/** The migrations still to run. Throws where this code must not touch the schema. */
export async function pendingMigrations(
  sql: Sql,
  target: Migratable,
  mayUpgrade: boolean,
): Promise<Migration[]> {
  const { schema, owner, migrations } = target
  const stored = (await hasStore(sql))
    ? await sql<Stored>`select number, checksum, compatible from evenkeel.migrations where schema = ${schema}`
    : []

  for (const { number, checksum, compatible } of stored) {
    const known = migrations[number - 1]
    if (!known && !compatible) throw tooNew(owner)
    if (known && checksumOf(known) !== checksum) {
      throw new EvenkeelError(
        'migration-failed',
        `Migration ${number} (${known.name}) of ${owner} differs from the one that this store ran. Restore it, and put the change in a new migration.`,
      )
    }
  }
  const pending = migrations.slice(stored.length)
  if (pending.length > 0 && stored.length > 0 && !mayUpgrade) {
    throw new EvenkeelError(
      'migration-needed',
      `The tables of ${owner} are at migration ${stored.length}, and this code needs ${migrations.length}. Run "evenkeel migrate" first.`,
    )
  }
  return pending
}

export async function runMigrations(
  sql: Sql,
  { schema, owner }: Migratable,
  pending: Migration[],
): Promise<void> {
  for (const migration of pending) {
    const { number, name, olderCode } = migration
    const strays = number > 1 ? await findStrays(sql, schema) : []
    try {
      await sql.query(migration.sql)
      await checkNoExtension(sql, schema)
    } catch (cause) {
      const message = `Migration ${number} (${name}) of ${owner} failed: ${messageOf(cause)}`
      throw new EvenkeelError('migration-failed', message, { cause })
    }
    await sql`
      insert into evenkeel.migrations (schema, number, name, checksum, compatible, sql, made)
      values (
        ${schema}, ${number}, ${name}, ${checksumOf(migration)}, ${olderCode === 'compatible'},
        ${migration.sql}, ${madeBy(migration.sql, await listParts(sql, schema), strays)}
      )`
  }
}

/** A database has each extension once, so one in a generation would be missing from the next, and go with its own. */
async function checkNoExtension(sql: Sql, schema: string): Promise<void> {
  const [found] = await sql<{ name: string }>`
    select quote_ident(extname) as name from pg_extension where extnamespace = to_regnamespace(quote_ident(${schema}))`
  if (found)
    throw new Error(
      `it puts an extension among the consumer's tables, where a replay could not use it. Write: create extension if not exists ${found.name} schema public`,
    )
}

/** Blind to layout, which a checkout on Windows or an editor may change. */
function checksumOf({ sql }: Migration): string {
  return hash('sha256', sql.trim().replace(/\s+/g, ' '))
}
