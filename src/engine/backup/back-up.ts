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
  yield line({ rows, sequences: await readSequences(sql, schemas) })
}

/** A sequence is not part of the snapshot, so it is past all that the rows have drawn. */
async function readSequences(sql: Sql, schemas: Contents['schemas']): Promise<Trailer['sequences']> {
  const found = await sql<{ name: string }>`
    select format('%I.%I', schemaname, sequencename) as name from pg_sequences
    where schemaname = any(${schemas.map(({ name }) => name)}::text[]) order by 1`
  const sequences: Trailer['sequences'] = []
  // Not from the view, which shows null for a role that may not read one.
  for (const { name } of found)
    sequences.push(
      onlyRow(
        await sql.query(
          `select $1::text as name, last_value::text as last, is_called as called from ${name}`,
          [name],
        ),
      ),
    )
  return sequences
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
  // `concat` gives a type's own text form, which a cast does not always do.
  const textOf = ({ name }: Column) => `case when num_nulls(${name}) = 0 then concat(${name}) collate "C" end`
  const values = `array[${columns.map(textOf)}]::text[]`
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
