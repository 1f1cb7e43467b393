import { createReadStream } from 'node:fs'
import { pipeline } from 'node:stream'
import { CsvError, type Options, parse } from 'csv-parse'
import { type ColumnMap, countRoles } from './columns.js'
import { ImportError } from './options.js'

const SEPARATORS = [',', ';', '\t', '|']
const HEADER_WITHIN_ROWS = 20
const LONGEST_ROW_BYTES = 1024 * 1024

export interface Table {
  header: string[]
  separator: string
  /** The rows below the header that hold anything, numbered as a spreadsheet would show them. */
  rows: AsyncIterable<{ number: number; cells: string[] }>
  bytesRead(): number
}

/** Opens a CSV file. Its header is the early row, under any separator, that names the most known columns. */
export async function openCsv(path: string, map: ColumnMap): Promise<Table> {
  let best: { roles: number; number: number; header: string[]; separator: string } | undefined
  for (const separator of SEPARATORS) {
    // A wrong separator can make a sound file look broken. Real faults come up again when the rows are read.
    for await (const { number, cells } of read(path, separator, 0, {
      to: HEADER_WITHIN_ROWS,
      skip_records_with_error: true,
    }).rows) {
      const roles = countRoles(cells, map)
      if (roles > (best?.roles ?? -1)) best = { roles, number, header: cells, separator }
    }
  }
  if (!best) throw new ImportError('The file is empty.')
  if (best.roles === 0 && best.header.join().includes('\0')) {
    throw new ImportError('This is not a text file. Save it from the spreadsheet as "CSV UTF-8".')
  }
  return { header: best.header, separator: best.separator, ...read(path, best.separator, best.number) }
}

function read(
  path: string,
  delimiter: string,
  afterRow: number,
  options: Options = {},
): Pick<Table, 'rows' | 'bytesRead'> {
  let bytesRead = () => 0

  async function* rows(): Table['rows'] {
    const file = createReadStream(path)
    bytesRead = () => file.bytesRead
    const parser = parse({
      delimiter,
      record_delimiter: ['\r\n', '\n', '\r'],
      bom: true,
      // Tills write 12" PIZZA without quoting it.
      relax_quotes: true,
      relax_column_count: true,
      max_record_size: LONGEST_ROW_BYTES,
      ...options,
    })
    let number = 0
    try {
      for await (const cells of pipeline(file, parser, () => {}) as AsyncIterable<string[]>) {
        if (++number > afterRow && cells.some((cell) => cell.trim() !== '')) yield { number, cells }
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
