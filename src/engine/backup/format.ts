// A backup is JSON Lines in gzip: a header, each table's name followed by its rows, and a trailer.
// A row is an array of its values in PostgreSQL's text forms, which every version reads.

import { pipeline, Readable } from 'node:stream'
import { createGunzip } from 'node:zlib'
import { EvenkeelError, messageOf } from '../errors.js'

export const FORMAT = 1

/** What the text forms depend on. Both sides set these, whatever their servers' defaults are. */
export const TEXT_SETTINGS = `
  set local datestyle = 'ISO, MDY'; set local intervalstyle = postgres; set local timezone = 'UTC';
  set local extra_float_digits = 3; set local bytea_output = hex; set local lc_monetary = 'C';
  set local row_security = off`

export interface Header {
  backup: 'evenkeel'
  format: number
  release: string
  takenAt: string
  /** The engine's first. */
  schemas: BackedUpSchema[]
}

export interface BackedUpSchema {
  name: string
  /** For a consumer's live tables, the schema of their views. */
  views: string | null
  migrations: { number: number; name: string; sql: string; compatible: boolean }[]
}

export interface TableStart {
  /** With its schema, quoted as SQL needs it. So are the columns, and the sequences' names. */
  table: string
  columns: string[]
}

export interface Trailer {
  rows: number
  sequences: { name: string; last: string; called: boolean }[]
}

/** What a backup holds. */
export interface BackupSummary {
  takenAt: string
  /** The version of Evenkeel that took it. */
  release: string
  tables: number
  rows: number
}

/** Bytes as a file, a socket or a pipe gives them. */
export type Bytes = AsyncIterable<Uint8Array>

export interface BackupReader {
  header?(header: Header): Promise<void>
  /** Each row is still JSON text. */
  rows?(table: TableStart, rows: string[]): Promise<void>
  trailer?(trailer: Trailer): Promise<void>
}

export function invalidBackup(message: string): EvenkeelError {
  return new EvenkeelError('invalid-backup', message)
}

/** Reads a backup to its end, and throws unless it is whole. The checksum comes last, so trust no part before then. */
export async function readBackup(input: Bytes, reader: BackupReader = {}): Promise<BackupSummary> {
  let header: Header | undefined
  let table: TableStart | undefined
  let trailer: Trailer | undefined
  const counts = { tables: 0, rows: 0 }

  for await (const lines of linesOf(input)) {
    const rows: string[] = []
    const handOver = async () => table && rows.length > 0 && reader.rows?.(table, rows.splice(0))
    for (const line of lines) {
      if (table && line.startsWith('[')) {
        rows.push(line)
        counts.rows++
        continue
      }
      await handOver()
      const part = parse(line)
      if (!header) {
        header = checked(part)
        await reader.header?.(header)
      } else if ('table' in part) {
        table = part as TableStart
        counts.tables++
      } else trailer = part as Trailer
    }
    await handOver()
  }
  if (!header) throw notABackup()
  if (trailer?.rows !== counts.rows)
    throw invalidBackup('The backup is not whole: it lacks rows, or its end.')
  await reader.trailer?.(trailer)
  return { takenAt: header.takenAt, release: header.release, ...counts }
}

function notABackup(): EvenkeelError {
  return invalidBackup('This is not a file that "evenkeel backup" wrote.')
}

/** What is no JSON is then missed as a header or a trailer. */
function parse(line: string): object {
  try {
    return Object(JSON.parse(line))
  } catch {
    return {}
  }
}

function checked(header: Partial<Header>): Header {
  if (header.backup !== 'evenkeel') throw notABackup()
  if (header.format === FORMAT) return header as Header
  throw new EvenkeelError(
    'store-too-new',
    `This backup is in format ${header.format}, from Evenkeel ${header.release}. Restore it with that release or a later one.`,
  )
}

/** As many lines at a time as have come. Not by `readline`, which also ends a line at U+2028. */
async function* linesOf(input: Bytes): AsyncGenerator<string[]> {
  const text = pipeline(Readable.from(input), createGunzip({ chunkSize: 1024 * 1024 }), () => {})
  let rest = ''
  try {
    for await (const chunk of text.setEncoding('utf8')) {
      const lines: string[] = chunk.split('\n')
      lines[0] = rest + lines[0]
      rest = lines.pop() as string
      yield lines
    }
  } catch (error) {
    if (!String((error as NodeJS.ErrnoException).code).startsWith('Z_')) throw error
    throw invalidBackup(
      `This is not a whole backup in gzip, as "evenkeel backup" writes it: ${messageOf(error)}.`,
    )
  }
}
