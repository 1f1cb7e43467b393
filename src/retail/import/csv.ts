import { createReadStream } from 'node:fs'
import { pipeline } from 'node:stream'
import { buffer } from 'node:stream/consumers'
import { CsvError, type Options, parse } from 'csv-parse'
import { ImportError } from './options.js'

const SEPARATORS = [',', ';', '\t', '|']
const HEADER_WITHIN_ROWS = 20
const LONGEST_ROW_BYTES = 1024 * 1024

interface TableRow {
  number: number
  cells: string[]
  /** The file ends in this row, without a line break. */
  unfinished: boolean
}

export interface Table {
  header: string[]
  separator: string
  /** The rows below the header that hold anything, numbered as a spreadsheet would show them. */
  rows: AsyncIterable<TableRow>
  bytesRead(): number
}

/** Opens a CSV file. Its header is the early row, under any separator, that first gets the best score. */
export async function openCsv(
  path: string,
  size: number,
  scoreHeader: (cells: string[]) => number,
): Promise<Table> {
  let best: { score: number; number: number; header: string[]; separator: string } | undefined
  for (const separator of SEPARATORS) {
    // A wrong separator can make a sound file look broken. Real faults come up again when the rows are read.
    for await (const { number, cells } of read(path, size, separator, 0, {
      to: HEADER_WITHIN_ROWS,
      skip_records_with_error: true,
    }).rows) {
      const score = scoreHeader(cells)
      if (score > (best?.score ?? -1)) best = { score, number, header: cells, separator }
    }
  }
  if (!best) throw new ImportError('The file is empty.')
  if (best.score === 0 && best.header.join().includes('\0')) {
    throw new ImportError('This is not a text file. Save it from the spreadsheet as "CSV UTF-8".')
  }
  const { rows, bytesRead } = read(path, size, best.separator, best.number)
  // Two bytes, for UTF-16.
  const ending = await buffer(createReadStream(path, { start: Math.max(0, size - 2), end: size - 1 }))
  const finished = ending.includes('\n') || ending.includes('\r')
  return { header: best.header, separator: best.separator, rows: finished ? rows : markLast(rows), bytesRead }
}

async function* markLast(rows: AsyncIterable<TableRow>): AsyncIterable<TableRow> {
  let last: TableRow | undefined
  for await (const row of rows) {
    if (last) yield last
    last = row
  }
  if (last) yield { ...last, unfinished: true }
}

function read(
  path: string,
  size: number,
  delimiter: string,
  afterRow: number,
  options: Options = {},
): Pick<Table, 'rows' | 'bytesRead'> {
  let bytesRead = () => 0

  async function* rows(): Table['rows'] {
    if (size === 0) return
    // A till may go on writing; what it adds is left for the next import.
    const file = createReadStream(path, { end: size - 1 })
    bytesRead = () => file.bytesRead
    const parser = parse({
      delimiter,
      record_delimiter: ['\r\n', '\n', '\r'],
      bom: true,
      // Tills write 12" PIZZA without quoting it.
      relax_quotes: true,
      relax_column_count: true,
      // Or a space before an opening quote would make the quotes part of the value.
      ltrim: true,
      max_record_size: LONGEST_ROW_BYTES,
      ...options,
    })
    let number = 0
    try {
      for await (const cells of pipeline(file, parser, () => {}) as AsyncIterable<string[]>) {
        if (++number > afterRow && cells.some((cell) => cell.trim() !== ''))
          yield { number, cells, unfinished: false }
      }
    } catch (error) {
      if (!(error instanceof CsvError)) throw error
      const row = Number(error.records) + 1
      throw new ImportError(
        `Row ${row} opens a quote that is never closed, or is over the limit of 1 MiB a row.`,
      )
    }
  }
  return { rows: rows(), bytesRead: () => bytesRead() }
}
