import { EvenkeelError, hasCode } from '../errors.js'
import { type Database, type Hints, onlyRow, type Sql, type TransactionOptions } from './database.js'
import { type Migratable, pendingMigrations, runMigrations, tooNew } from './migrate.js'
import { readMigrations } from './migration-files.js'
import { isContention } from './outage.js'

export const engineSchema: Migratable = {
  schema: 'evenkeel',
  owner: 'the engine',
  migrations: readMigrations(new URL('./migrations', import.meta.url)),
}

/** The consumer whose tables a transaction works on, and how many of its migrations this code has. */
export interface Scope {
  id: number
  name: string
  /** Undefined takes the tables as they are, for an engine that only replays. */
  version: number | undefined
}

/** Runs `work` while no other process sets up the store. */
export function setUp<T>(database: Database, work: (sql: Sql) => Promise<T>): Promise<T> {
  return database.transaction(
    async (sql) => {
      await holdSetUp(sql)
      return work(sql)
    },
    { timeoutMs: 0, scripts: true },
  )
}

/** As `evenkeel.hold(-1, true)`, which an empty store does not have yet. */
export async function holdSetUp(sql: Sql): Promise<void> {
  await sql`select pg_advisory_xact_lock(1702257516, -1)`
}

/** Brings the engine's own tables up to date, and names the migrations that it ran. */
export async function migrateEngine(sql: Sql, mayUpgrade: boolean): Promise<string[]> {
  const pending = await pendingMigrations(sql, engineSchema, mayUpgrade)
  if ((pending[0]?.number ?? 0) > 1) await sql`select evenkeel.hold(0, true)`
  await runMigrations(sql, engineSchema, pending)
  return pending.map(({ number, name }) => `evenkeel ${number} ${name}`)
}

/**
 * A migrated database. Each transaction checks that this code may still run on it, because a newer
 * release can migrate it at any time.
 */
export class Store {
  readonly id: string
  readonly kind: Database['kind']
  readonly hints: Hints
  readonly #database: Database
  readonly #onFatal: (error: EvenkeelError) => void

  constructor(database: Database, onFatal: (error: EvenkeelError) => void) {
    this.id = database.id
    this.kind = database.kind
    this.hints = database.hints
    this.#database = database
    this.#onFatal = onFatal
  }

  async transaction<T>(
    work: (sql: Sql) => Promise<T>,
    options: TransactionOptions & { scope?: Scope } = {},
  ): Promise<T> {
    const { scope } = options
    const versions = [engineSchema.migrations.length, scope?.id, scope?.version]
    const opening = `evenkeel.enter(${versions.map((number) => number ?? 'null')})`
    try {
      return await this.#database.transaction(
        async (sql, misfit) => {
          if (misfit) throw misfitError(misfit as Misfit, `consumer ${scope?.name}`)
          return work(sql)
        },
        { ...options, opening },
      )
    } catch (error) {
      if (isFatal(error)) this.#onFatal(error)
      throw error
    }
  }
}

/** By the database's clock, which all processes share. */
export async function nowMicros(sql: Sql): Promise<number> {
  return onlyRow(await sql<{ now: number }>`select evenkeel.now_micros()::float8 as now`).now
}

type Misfit = 'engine' | 'consumer' | 'rollback'

function misfitError(misfit: Misfit, consumer: string): EvenkeelError {
  if (misfit !== 'rollback') return tooNew(misfit === 'engine' ? engineSchema.owner : consumer)
  return new EvenkeelError(
    'migration-needed',
    `Older code has promoted tables of ${consumer} that lack some of this code's migrations. Go back to that code, or start again to migrate them.`,
  )
}

/** An outage or a crowded moment, which says nothing against the work. */
export function isPassing(error: unknown): boolean {
  return hasCode(error, 'database-unavailable') || isContention(error)
}

/** Waiting will not mend these. */
export function isFatal(error: unknown): error is EvenkeelError {
  return hasCode(error, 'store-too-new', 'migration-needed', 'storage-failed', 'log-moved')
}
