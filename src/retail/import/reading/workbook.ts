import { fork } from 'node:child_process'
import { quote } from 'evenkeel'
import { ImportError } from '../options.js'
import {
  type Cell,
  HEADER_WITHIN_ROWS,
  type ScoreHeader,
  type Table,
  type TableRow,
  textOf,
} from './table.js'

const LARGEST_BYTES = 50e6
const HEAP_MB = 2000
const MIDNIGHT = ' 00:00:00'

export interface Sheet {
  name: string
  /** Those that hold anything. */
  rows: TableRow[]
}

export type WorkbookAnswer = { sheets: Sheet[] } | { problem: string }

/** Opens the sheet that is named, or else the one that has the header. `enough` is the score of a whole header. */
export async function openWorkbook(
  { path, size, sheet }: { path: string; size: number; sheet?: string },
  scoreHeader: ScoreHeader,
  enough: number,
): Promise<Table> {
  if (size > LARGEST_BYTES)
    throw new ImportError('This workbook is over the limit of 50 MB. Save it as CSV, which has no limit.')
  const answer = await readApart(path)
  if ('problem' in answer) throw new ImportError(answer.problem)

  const list = (sheets: readonly Sheet[]) => sheets.map(({ name }) => quote(name)).join(', ')
  const wanted = answer.sheets.filter(({ name }) => name.toLowerCase() === (sheet ?? name).toLowerCase())
  if (wanted.length === 0)
    throw new ImportError(`There is no sheet ${quote(sheet)}. Give --sheet one of ${list(answer.sheets)}.`)

  const headers = wanted
    .flatMap((sheet) =>
      sheet.rows.slice(0, HEADER_WITHIN_ROWS).map(({ number, cells }, place) => {
        const header = cells.map(textOf)
        return { sheet, number, place, header, score: scoreHeader(header) }
      }),
    )
    .sort((a, b) => b.score - a.score)
  const filled = headers.filter(({ sheet, place, score }) => score >= enough && place < sheet.rows.length - 1)
  const best = filled[0] ?? headers[0]
  if (!best) throw new ImportError('The workbook is empty.')
  const below = best.sheet.rows.slice(best.place + 1)

  // One that starts with a row like these may go on with them, without a header.
  const rivals = wanted.filter(
    (one) =>
      filled.some(({ sheet }) => sheet === one) ||
      (filled[0] && /n/.test(shapeOf(below[0])) && shapeOf(one.rows[0]) === shapeOf(below[0])),
  )
  if (rivals.length > 1)
    throw new ImportError(
      `The sheets ${list(rivals)} each have rows to import. Choose one with --sheet NAME.`,
    )

  // A date cell at midnight is a bare date, unless its column has times.
  const timed = best.header.map((_, column) =>
    below.some(({ cells }) => dateOf(cells[column])?.endsWith(MIDNIGHT) === false),
  )
  const trimmed = (cell: Cell, column: number): Cell => {
    const date = dateOf(cell)
    return date && !timed[column] ? { date: date.replace(MIDNIGHT, '') } : cell
  }
  let done = 0
  function* rows(): Iterable<TableRow> {
    for (const row of below) {
      done++
      yield { ...row, cells: row.cells.map(trimmed) }
    }
  }
  return {
    format: `sheet ${quote(best.sheet.name)}, its header in row ${best.number}`,
    header: best.header,
    rows: rows(),
    progress: () => done / below.length,
  }
}

function dateOf(cell: Cell | undefined): string | undefined {
  return typeof cell === 'object' && 'date' in cell ? cell.date : undefined
}

/** A letter for each cell: `s` for text, and `n` for a number or a date. */
function shapeOf(row: TableRow | undefined): string {
  return row?.cells.map((cell) => (typeof cell === 'string' ? 's' : 'n')).join('') ?? ''
}

/** In a process of its own: one stray cell far to the right can make a small workbook fill any memory. */
function readApart(path: string): Promise<WorkbookAnswer> {
  const child = fork(new URL('./workbook-process.js', import.meta.url), [path], {
    execArgv: [`--max-old-space-size=${HEAP_MB}`],
    // The library reads a date cell that is stored as text in the local zone.
    env: { TZ: 'UTC' },
    serialization: 'advanced',
    stdio: 'ignore',
  })
  return new Promise((resolve, reject) => {
    child.once('error', reject)
    child.once('message', (answer: WorkbookAnswer) => {
      resolve(answer)
      child.disconnect()
    })
    child.once('exit', () =>
      resolve({
        problem:
          'This workbook needs more than the limit of 2 GB for its cells. Save it as CSV, which has no limit.',
      }),
    )
  })
}
