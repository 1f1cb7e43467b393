// The process that reads one workbook, and sends its sheets to the parent.

import { readFileSync } from 'node:fs'
import { unzipSync, zipSync } from 'fflate'
import readWorkbook from 'read-excel-file/universal'
import { type Cell, holdsAnything, type TableRow } from './table.js'
import type { WorkbookAnswer } from './workbook.js'
import { mend } from './workbook-parts.js'

const LARGEST_UNPACKED_BYTES = 500e6

async function read(path: string): Promise<WorkbookAnswer> {
  const bytes = readFileSync(path)
  let unpacked = 0
  unzipSync(bytes, {
    filter({ originalSize }) {
      unpacked += originalSize
      return false
    },
  })
  if (unpacked > LARGEST_UNPACKED_BYTES)
    return {
      problem: 'This workbook unpacks to over the limit of 500 MB. Save it as CSV, which has no limit.',
    }

  const sheets = await readWorkbook(mended(bytes), { parseNumber })
  return { sheets: sheets.map(({ sheet: name, data }) => ({ name, rows: rowsOf(data) })) }
}

function mended(bytes: Uint8Array): ArrayBuffer {
  const parts = unzipSync(bytes, { filter: ({ name }) => /\.(xml|rels)$/.test(name) })
  mend(parts)
  return zipSync(parts, { level: 0 }).buffer
}

function parseNumber(text: string): Cell {
  const [number, padding] = text.trim().split(' ')
  return padding ? { number: Number(number), padding } : Number(number)
}

function rowsOf(data: readonly (readonly unknown[])[]): TableRow[] {
  return data
    .map((row, index) => ({
      number: index + 1,
      cells: row.slice(0, row.findLastIndex((value) => value !== null) + 1).map(cellOf),
    }))
    .filter(({ cells }) => holdsAnything(cells))
}

function cellOf(value: unknown): Cell {
  if (!(value instanceof Date)) return typeof value === 'boolean' ? String(value) : ((value ?? '') as Cell)
  // To the second, since a cell holds a fraction of a day.
  const text = new Date(Math.round(value.getTime() / 1000) * 1000).toJSON()?.slice(0, 19).replace('T', ' ')
  // A time alone falls on the day from which the workbook counts: the end of 1899, or the start of 1904.
  return text ? { date: text.replace(/^(1899-12-3|1904-01-0). /, '') } : '#####'
}

const answer = await read(process.argv[2] as string).catch((error: Error) => ({
  problem: `This is not a workbook that can be read (${error.message}). Save it as .xlsx or as "CSV UTF-8".`,
}))
// Listening keeps this process until the parent has the answer and lets go.
process.on('message', () => {}).send?.(answer)
