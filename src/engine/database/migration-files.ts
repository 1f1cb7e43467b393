import { readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { EvenkeelError } from '../errors.js'

/** One forward-only step of a schema. */
export interface Migration {
  /** 1, 2, 3... without holes. */
  number: number
  name: string
  sql: string
  /** Whether code that knows only the earlier migrations can still run once this one is applied. */
  olderCode: 'compatible' | 'incompatible'
}

/**
 * Reads a folder of files named like `001-invoices.sql`. The first line of each is
 * `-- older code: compatible` or `-- older code: incompatible`.
 */
export function readMigrations(folder: string | URL): Migration[] {
  const path = folder instanceof URL ? fileURLToPath(folder) : folder
  return readdirSync(path)
    .filter((file) => /^[^.].*\.sql$/i.test(file))
    .map((file) => parseMigration(file, new TextDecoder().decode(readFileSync(join(path, file)))))
    .sort((a, b) => a.number - b.number)
}

function parseMigration(file: string, sql: string): Migration {
  const [, number, name] = /^(\d+)[-_](.+)\.sql$/i.exec(file) ?? []
  if (!number || !name) throw invalid(`Migration ${file} must be named like 001-invoices.sql.`)
  const olderCode = /^\s*--\s*older code:\s*(\w+)/i.exec(sql)?.[1]?.toLowerCase()
  if (olderCode !== 'compatible' && olderCode !== 'incompatible') {
    throw invalid(
      `Migration ${file} must start with "-- older code: compatible" or "-- older code: incompatible".`,
    )
  }
  return { number: Number(number), name, sql, olderCode }
}

export function checkMigrations(owner: string, migrations: readonly Migration[]): void {
  if (migrations.length === 0)
    throw invalid(`${owner} has an empty list of migrations. Add one, or leave the list out.`)
  migrations.forEach(({ number, olderCode }, index) => {
    if (number !== index + 1) throw invalid(`${owner} has migration ${number} where ${index + 1} should be.`)
    if (olderCode !== 'compatible' && olderCode !== 'incompatible') {
      throw invalid(`Migration ${number} of ${owner} must say olderCode: 'compatible' or 'incompatible'.`)
    }
  })
}

function invalid(message: string): EvenkeelError {
  return new EvenkeelError('invalid-definition', message)
}
