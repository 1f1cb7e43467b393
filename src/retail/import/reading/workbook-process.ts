// The process that reads one workbook, and sends its sheets to the parent.

import { readFileSync } from 'node:fs'
import { strFromU8, unzipSync } from 'fflate'
import readWorkbook from 'read-excel-file/universal'
import { type Cell, holdsAnything, type TableRow } from './table.js'
import type { WorkbookAnswer } from './workbook.js'

const LARGEST_UNPACKED_BYTES = 500e6
const STYLES = 'xl/styles.xml'

async function read(path: string): Promise<WorkbookAnswer> {
  const bytes = readFileSync(path)
  let unpacked = 0
  const { [STYLES]: styles = new Uint8Array() } = unzipSync(bytes, {
    filter({ name, originalSize }) {
      unpacked += originalSize
      return name === STYLES && unpacked <= LARGEST_UNPACKED_BYTES
    },
  })
  if (unpacked > LARGEST_UNPACKED_BYTES)
    return {
      problem: 'This workbook unpacks to over the limit of 500 MB. Save it as CSV, which has no limit.',
    }

  // The library gives a number without its format, so 12 that is shown as 0012 can only be suspected.
  const pads = [...strFromU8(styles).matchAll(/formatCode="(0[0\\ -]*0)(?:;[^"]*)?"/g)]
  const padsTo = pads.reduce((most, [, format = '']) => Math.max(most, format.split('0').length - 1), 0)
  const sheets = await readWorkbook(new Blob([bytes]))
  return { padsTo, sheets: sheets.map(({ sheet: name, data }) => ({ name, rows: rowsOf(data) })) }
}

function rowsOf(data: readonly (readonly unknown[])[]): TableRow[] {
  // A date cell at midnight is a bare date, unless its column has times.
  const timed = new Set<number>()
  for (const row of data)
    row.forEach((value, column) => {
      if (value instanceof Date && !wallClock(value).endsWith('00:00:00')) timed.add(column)
    })
  return data
    .map((row, index) => ({
      number: index + 1,
      cells: row
        .slice(0, row.findLastIndex((value) => value !== null) + 1)
        .map((value, column) => cellOf(value, timed.has(column))),
    }))
    .filter(({ cells }) => holdsAnything(cells))
}

function cellOf(value: unknown, timed: boolean): Cell {
  if (!(value instanceof Date)) return typeof value === 'number' ? value : String(value ?? '')
  const text = wallClock(value)
  // A time alone falls on the day from which the workbook counts: the end of 1899, or the start of 1904.
  if (/^(1899-12-3|1904-01-0)/.test(text)) return { date: text.slice(11) }
  return { date: timed ? text : text.slice(0, 10) }
}

/** To the second, since a cell holds a fraction of a day. */
function wallClock(date: Date): string {
  return (
    new Date(Math.round(date.getTime() / 1000) * 1000).toJSON()?.slice(0, 19).replace('T', ' ') ?? '#####'
  )
}

const answer = await read(process.argv[2] as string).catch((error: Error) => ({
  problem: `This is not a workbook that can be read (${error.message}). Save it as .xlsx or as "CSV UTF-8".`,
}))
// Listening keeps this process until the parent has the answer and lets go.
process.on('message', () => {}).send?.(answer)
