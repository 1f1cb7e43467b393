import type { Writable } from 'node:stream'
import { pipeline } from 'node:stream/promises'
import { createGzip } from 'node:zlib'
import { type Database, ONE_MOMENT, onlyRow, type Sql } from '../database/database.js'
import { type StoreOptions, withDatabase } from '../database/open.js'
import { nowMicros } from '../database/store.js'
import { formatTime } from '../event/time.js'
import { version } from '../version.js'
import type { Column, Table } from './catalog.js'
import { type Contents, holdContents } from './contents.js'
import { FORMAT, type Header, type TableStart, TEXT_SETTINGS, type Trailer } from './format.js'

const FETCH = { bytes: 8 * 1024 * 1024, rows: 10_000 }

export interface BackupOptions {
  /** True goes ahead although the database has tables that the backup leaves out. */
  skipOtherTables?: boolean
}

/** Writes all that a store holds at one moment, and ends `output`. It needs no app, and migrates nothing. */
export function backUp(store: StoreOptions, output: Writable, options: BackupOptions = {}): Promise<void> {
  return withDatabase(store, (database) => writeBackup(database, output, options))
}

export function writeBackup(
  database: Database,
  output: Writable,
  { skipOtherTables }: BackupOptions,
): Promise<void> {
  return database.transaction(
    async (sql) => {
      await sql.query(TEXT_SETTINGS)
      const contents = await holdContents(sql, skipOtherTables === true)
      // Most of the bytes are hashes, or deflated already, so a higher level gains little.
      await pipeline(linesOf(sql, contents), createGzip({ level: 1 }), output)
    },
    { ...ONE_MOMENT, timeoutMs: 0, scripts: true },
  )
}

async function* linesOf(sql: Sql, { schemas, tables }: Contents): AsyncGenerator<string> {
  const line = (part: Header | TableStart | Trailer) => `${JSON.stringify(part)}\n`
  const takenAt = formatTime(await nowMicros(sql))
  yield line({ backup: 'evenkeel', format: FORMAT, release: version, takenAt, schemas })

  let rows = 0
  for (const table of tables) {
    yield line({ table: table.name, columns: table.columns.map(({ name }) => name) })
    for await (const some of rowsOf(sql, table)) {
      rows += some.length
      yield `${some.join('\n')}\n`
    }
  }
  // A sequence is not part of the snapshot, so it is past all that the rows have drawn.
  const sequences = await sql<Trailer['sequences'][number]>`
    select format('%I.%I', schemaname, sequencename) as name, last_value::text as last from pg_sequences
    where schemaname = any(${schemas.map(({ name }) => name)}::text[]) and last_value is not null order by 1`
  yield line({ rows, sequences })
}

/** A row may hold 50 bytes or 8 MiB, so the longest decides how many are fetched at once. */
async function* rowsOf(sql: Sql, { name, columns }: Table): AsyncGenerator<string[]> {
  const lengthOf = ({ name, type }: Column) =>
    `coalesce(${type === 'bytea' ? `2 * octet_length(${name})` : `octet_length(${name}::text)`}, 0)`
  const { longest } = onlyRow(
    await sql.query<{ longest: number | null }>(
      `select max(${['1', ...columns.map(lengthOf)].join(' + ')}) as longest from only ${name}`,
    ),
  )
  if (longest === null) return

  const count = Math.min(Math.ceil(FETCH.bytes / longest), FETCH.rows)
  const values = `array[${columns.map((column) => `${column.name}::text collate "C"`)}]::text[]`
  await sql.query(
    `declare rows no scroll cursor for select to_json(${values})::text as row from only ${name}`,
  )
  for (;;) {
    const fetched = await sql.query<{ row: string }>(`fetch ${count} from rows`)
    if (fetched.length === 0) break
    yield fetched.map(({ row }) => row)
  }
  await sql`close rows`
}
