import { ImportError, type ImportOptions } from '../options.js'
import { type ColumnFinder, WHOLE_HEADER } from './columns.js'
import { type Content, contentOf, type GivenFile } from './content.js'
import { openCsv } from './csv.js'
import type { Table } from './table.js'
import { openWorkbook } from './workbook/open.js'

const ZIP = '504b0304'
const COMPOUND_FILE = 'd0cf11e0'

/** Opens a file by what it holds, since tills give text the name of a workbook. */
export async function openTable(
  file: GivenFile,
  { encoding, sheet }: ImportOptions,
  finder: ColumnFinder,
): Promise<Table> {
  const content = await contentOf(file)
  const start = await startOf(content)
  const score = (cells: readonly string[]) => finder.score(cells)
  switch (start.toString('hex')) {
    case COMPOUND_FILE:
      throw new ImportError(
        'This is an old .xls workbook, or one with a password. Save it as .xlsx without one, or as "CSV UTF-8".',
      )
    case ZIP:
      return openWorkbook({ ...content, sheet }, score, WHOLE_HEADER)
    default:
      return openCsv({ ...content, start, encoding }, score)
  }
}

async function startOf(content: Content): Promise<Buffer> {
  for await (const bytes of content.read()) return bytes.subarray(0, 4)
  return Buffer.alloc(0)
}
