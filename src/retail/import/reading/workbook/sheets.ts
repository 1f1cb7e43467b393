import { serialize } from 'node:v8'
import { quote } from 'evenkeel'
import { zipSync } from 'fflate'
import readWorkbook from 'read-excel-file/universal'
import { ImportError } from '../../options.js'
import { type Cell, holdsAnything, LONGEST_ROW, type TableRow } from '../table.js'
import { partsOf } from './archive.js'
import { HEAP_MB, LARGEST_UNPACKED_BYTES, overLimit } from './limits.js'
import { cellsSpanned, mend } from './parts.js'

const BLOCK_SIZE = 64 * 1024
/** About what a number takes when it is written out. */
const NUMBER_SIZE = 8
const HEAP_BYTES_A_CELL = 8
const NUMBER = /^[+-]?(\d+(\.\d*)?|\.\d+)(E[+-]?\d+)?$/i

export interface Sheet {
  name: string
  /** Of the rows that hold anything. */
  rowCount: number
  /** Those rows, serialised some at a time. So they take none of the heap of a server that imports them. */
  blocks: Uint8Array[]
}

/** This may fill any memory. Whatever it throws is an `ImportError`. */
export async function readSheets(bytes: Buffer): Promise<Sheet[]> {
  try {
    const sheets = await readWorkbook(mended(bytes), { parseNumber })
    // Many cells can share one long text, which the file holds only once.
    let size = 0
    for (const { data } of sheets) for (const row of data) size += sizeOf(row)
    if (size > LARGEST_UNPACKED_BYTES) throw overLimit('unpacked')
    return sheets.map(({ sheet, data }) => toSheet(sheet, data))
  } catch (error) {
    if (error instanceof ImportError) throw error
    // The library trips over some damage, and its words for that would tell nobody anything.
    const cause = error instanceof TypeError ? 'its XML is damaged' : (error as Error).message.slice(0, 200)
    throw new ImportError(
      `This is not a workbook that can be read (${cause}). Save it as .xlsx or as "CSV UTF-8".`,
    )
  }
}

function mended(bytes: Buffer): ArrayBuffer {
  const all = partsOf(bytes)
  if (all.reduce((sum, { size }) => sum + size, 0) > LARGEST_UNPACKED_BYTES) throw overLimit('unpacked')
  const wanted = all.filter(({ name }) => /\.(xml|rels)$/.test(name))
  const parts = Object.fromEntries(wanted.map(({ name, unpack }) => [name, unpack()]))
  mend(parts)
  // Finding this out by running out of memory takes many seconds.
  if (cellsSpanned(parts) * HEAP_BYTES_A_CELL > HEAP_MB * 2 ** 20) throw overLimit('heap')
  return zipSync(parts, { level: 0 }).buffer
}

function parseNumber(text: string): Cell {
  const [written = '', padding] = text.trim().split(' ')
  if (!NUMBER.test(written) || !Number.isFinite(Number(written))) return '#NUM!'
  return padding ? { number: Number(written), padding } : Number(written)
}

function sizeOf(row: readonly unknown[]): number {
  return row.reduce<number>(
    (sum, value) => sum + (typeof value === 'string' ? value.length + 1 : value === null ? 1 : NUMBER_SIZE),
    0,
  )
}

function toSheet(name: string, data: readonly (readonly unknown[])[]): Sheet {
  const sheet: Sheet = { name, rowCount: 0, blocks: [] }
  const rows: TableRow[] = []
  let size = 0
  for (const [index, row] of data.entries()) {
    const cells = row.slice(0, row.findLastIndex((value) => value !== null) + 1).map(cellOf)
    if (!holdsAnything(cells)) continue
    if (sizeOf(cells) > LONGEST_ROW)
      throw new ImportError(`Row ${index + 1} of sheet ${quote(name)} is over the limit of 1 MiB a row.`)
    sheet.rowCount++
    rows.push({ number: index + 1, cells })
    size += sizeOf(cells)
    if (size < BLOCK_SIZE) continue
    sheet.blocks.push(serialize(rows.splice(0)))
    size = 0
  }
  sheet.blocks.push(serialize(rows))
  return sheet
}

function cellOf(value: unknown): Cell {
  if (!(value instanceof Date)) return typeof value === 'boolean' ? String(value) : ((value ?? '') as Cell)
  // To the second, since a cell holds a fraction of a day.
  const text = new Date(Math.round(value.getTime() / 1000) * 1000).toJSON()?.slice(0, 19).replace('T', ' ')
  // A time alone falls on the day from which the workbook counts: the end of 1899, or the start of 1904.
  return text ? { date: text.replace(/^(1899-12-3|1904-01-0). /, '') } : '#####'
}
