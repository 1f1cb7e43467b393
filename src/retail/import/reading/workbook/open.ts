import { fork } from 'node:child_process'
import { pipeline, type Writable } from 'node:stream'
import { deserialize } from 'node:v8'
import { quote } from 'evenkeel'
import { ImportError } from '../../options.js'
import type { Content } from '../content.js'
import {
  type Cell,
  HEADER_WITHIN_ROWS,
  type ScoreHeader,
  type Table,
  type TableRow,
  textOf,
} from '../table.js'
import { HEAP_MB, LARGEST_BYTES, overLimit } from './limits.js'
import type { Sheet } from './sheets.js'

const MIDNIGHT = ' 00:00:00'

export type WorkbookAnswer = { sheets: Sheet[] } | { problem: string }

/** Opens the sheet that is named, or else the one that has the header. `enough` is the score of a whole header. */
export async function openWorkbook(
  { sheet, ...content }: Content & { sheet?: string },
  scoreHeader: ScoreHeader,
  enough: number,
): Promise<Table> {
  if (content.size > LARGEST_BYTES) throw overLimit('size')
  const answer = await readApart(content)
  if ('problem' in answer) throw new ImportError(answer.problem)

  const list = (sheets: readonly Sheet[]) => sheets.map(({ name }) => quote(name)).join(', ')
  const wanted = answer.sheets.filter(({ name }) => name.toLowerCase() === (sheet ?? name).toLowerCase())
  if (wanted.length === 0)
    throw new ImportError(`There is no sheet ${quote(sheet)}. Give --sheet one of ${list(answer.sheets)}.`)

  const headers = wanted
    .flatMap((sheet) =>
      [...rowsOf(sheet, 0, HEADER_WITHIN_ROWS)].map(({ number, cells }, place) => {
        const header = cells.map(textOf)
        return { sheet, number, place, header, score: scoreHeader(header) }
      }),
    )
    .sort((a, b) => b.score - a.score)
  const filled = headers.filter(({ sheet, place, score }) => score >= enough && place < sheet.rowCount - 1)
  const best = filled[0] ?? headers[0]
  if (!best) throw new ImportError('The workbook is empty.')
  const below = () => rowsOf(best.sheet, best.place + 1)

  // One that starts with a row like these may go on with them, without a header.
  const shape = shapeOfFirst(below())
  const rivals = wanted.filter(
    (one) =>
      filled.some(({ sheet }) => sheet === one) ||
      (filled[0] && /n/.test(shape) && shapeOfFirst(rowsOf(one)) === shape),
  )
  if (rivals.length > 1)
    throw new ImportError(
      `The sheets ${list(rivals)} each have rows to import. Choose one with --sheet NAME.`,
    )

  // A date cell at midnight is a bare date, unless its column has times.
  const timed = new Set<number>()
  for (const { cells } of below())
    for (const [column, cell] of cells.entries())
      if (dateOf(cell)?.endsWith(MIDNIGHT) === false) timed.add(column)
  const trimmed = (cell: Cell, column: number): Cell => {
    const date = dateOf(cell)
    return date && !timed.has(column) ? { date: date.replace(MIDNIGHT, '') } : cell
  }
  let done = 0
  function* rows(): Iterable<TableRow> {
    for (const row of below()) {
      done++
      yield { ...row, cells: row.cells.map(trimmed) }
    }
  }
  return {
    format: `sheet ${quote(best.sheet.name)}, its header in row ${best.number}`,
    header: best.header,
    size: best.sheet.blocks.reduce((sum, { length }) => sum + length, 0),
    rows: rows(),
    progress: () => done / (best.sheet.rowCount - best.place - 1),
  }
}

/** By their places among the rows that hold anything. */
function* rowsOf({ blocks }: Sheet, from = 0, to = Infinity): Iterable<TableRow> {
  let place = 0
  for (const block of blocks) {
    for (const row of deserialize(block) as TableRow[]) {
      if (place >= from) yield row
      if (++place === to) return
    }
  }
}

function dateOf(cell: Cell | undefined): string | undefined {
  return typeof cell === 'object' && 'date' in cell ? cell.date : undefined
}

/** A letter for each cell: `s` for text, and `n` for a number or a date. */
function shapeOfFirst([row]: Iterable<TableRow>): string {
  return row?.cells.map((cell) => (typeof cell === 'string' ? 's' : 'n')).join('') ?? ''
}

/** In a process of its own: one stray cell far to the right can make a small workbook fill any memory. */
function readApart(content: Content): Promise<WorkbookAnswer> {
  const child = fork(new URL('./process.js', import.meta.url), {
    execArgv: [`--max-old-space-size=${HEAP_MB}`],
    // The library reads a date cell that is stored as text in the local zone.
    env: { TZ: 'UTC' },
    serialization: 'advanced',
    stdio: ['pipe', 'ignore', 'ignore', 'ipc'],
  })
  return new Promise((resolve, reject) => {
    child.once('error', reject)
    pipeline(content.read(), child.stdin as Writable, (error) => error && reject(error))
    child.once('message', (answer: WorkbookAnswer) => {
      resolve(answer)
      child.disconnect()
    })
    child.once('exit', () => reject(overLimit('heap')))
  })
}
