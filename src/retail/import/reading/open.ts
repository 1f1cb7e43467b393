import { createReadStream } from 'node:fs'
import { stat } from 'node:fs/promises'
import { buffer } from 'node:stream/consumers'
import { ImportError, type ImportOptions } from '../options.js'
import { type ColumnFinder, WHOLE_HEADER } from './columns.js'
import { openCsv } from './csv.js'
import type { Table } from './table.js'
import { openWorkbook } from './workbook.js'

const ZIP = '504b0304'
const COMPOUND_FILE = 'd0cf11e0'

/** Opens a file by what it holds, since tills give text the name of a workbook. */
export async function openTable(
  path: string,
  { encoding, sheet }: ImportOptions,
  finder: ColumnFinder,
): Promise<Table & { size: number }> {
  const found = await stat(path).catch((error: NodeJS.ErrnoException) => {
    throw new ImportError(error.code === 'ENOENT' ? 'There is no such file.' : `${error.message}.`)
  })
  if (!found.isFile()) throw new ImportError('This is a folder or a pipe. Name the files themselves.')

  const { size } = found
  const start = await buffer(createReadStream(path, { end: 3 }))
  const score = (cells: readonly string[]) => finder.score(cells)
  switch (start.toString('hex')) {
    case COMPOUND_FILE:
      throw new ImportError(
        'This is an old .xls workbook, or one with a password. Save it as .xlsx without one, or as "CSV UTF-8".',
      )
    case ZIP:
      return { ...(await openWorkbook({ path, size, sheet }, score, WHOLE_HEADER)), size }
    default:
      return { ...(await openCsv({ path, size, start, encoding }, score)), size }
  }
}
