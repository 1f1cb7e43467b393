import { pipeline } from 'node:stream'
import { CsvError, type Parser, parse } from 'csv-parse'
import { quote } from 'evenkeel'
import { ImportError } from '../options.js'
import type { Content } from './content.js'
import { HEADER_WITHIN_ROWS, holdsAnything, LONGEST_ROW, type ScoreHeader, type Table } from './table.js'

const SEPARATORS = { ',': 'commas', ';': 'semicolons', '\t': 'tabs', '|': 'bars', '؛': 'Arabic semicolons' }
/** By their first two bytes, in hex. */
const BYTE_ORDER_MARKS: Record<string, string> = { efbb: 'utf-8', fffe: 'utf-16le', feff: 'utf-16be' }

interface TextFile extends Content {
  start: Buffer
  encoding?: string
}

class EndlessRow extends ImportError {
  constructor(row: number) {
    super(`Row ${row} opens a quote that is never closed, or is over the limit of 1 MiB a row.`)
  }
}

/** Opens a CSV file. Its header is the early row, under any separator, that first gets the best score. */
export async function openCsv(file: TextFile, scoreHeader: ScoreHeader): Promise<Table> {
  let best: { score: number; number: number; header: string[]; separator: string; name: string } | undefined
  let endless: EndlessRow | undefined
  for (const [separator, name] of Object.entries(SEPARATORS)) {
    // A wrong separator can make a sound file look broken. Real faults come up again when the rows are read.
    const early = read(file, separator, { upToRow: HEADER_WITHIN_ROWS, skipBroken: true })
    try {
      for await (const { number, cells } of early.rows) {
        // Of rows that name no column, the widest is the one to show.
        const score = scoreHeader(cells) || -1 / cells.length
        if (!best || score > best.score) best = { score, number, header: cells, separator, name }
      }
    } catch (error) {
      if (!(error instanceof EndlessRow)) throw error
      endless = error
    }
  }
  if (!best) throw endless ?? new ImportError('The file is empty.')
  const { header, separator, name, number } = best
  if (header.join().includes('\0')) throw notText(decoderOf(file).encoding)
  if (best.score < 1 && /^\s*</.test(file.start.toString().replace('\uFEFF', '')))
    throw new ImportError(
      'This is a web page or XML. Open it in a spreadsheet, and save it as .xlsx or as "CSV UTF-8".',
    )
  const format = `${decoderOf(file).encoding} text with ${name}, its header in row ${number}`
  return { format, header, separator, size: file.size, ...read(file, separator, { afterRow: number }) }
}

function decoderOf({ start, encoding = 'utf-8' }: TextFile): InstanceType<typeof TextDecoder> {
  try {
    return new TextDecoder(BYTE_ORDER_MARKS[start.toString('hex', 0, 2)] ?? encoding, { fatal: true })
  } catch {
    throw new ImportError(`--encoding ${quote(encoding)} is not an encoding. Expected one like windows-1256.`)
  }
}

function notText(encoding: string): ImportError {
  return new ImportError(
    `This is not ${encoding.toUpperCase()} text. Name its encoding with --encoding, such as windows-1256 (Persian), windows-1258 (Vietnamese), windows-1252 (Western) or utf-16le; or save it as "CSV UTF-8".`,
  )
}

function read(file: TextFile, delimiter: string, { afterRow = 0, upToRow = Infinity, skipBroken = false }) {
  const decoder = decoderOf(file)
  let bytesRead = 0
  let finished = true

  async function* text({ info }: Parser): AsyncIterable<string> {
    // The parser's own limit counts neither separators nor a row that it skips.
    let unended = 0
    for await (const bytes of file.read()) {
      bytesRead += bytes.length
      const part = decoder.decode(bytes, { stream: true })
      finished = /[\r\n]/.test(part.slice(-1))
      const { records } = info
      yield part
      unended = info.records === records ? unended + part.length : 0
      if (unended > LONGEST_ROW) throw new EndlessRow(records + 1)
    }
    yield decoder.decode()
  }

  async function* rows(): AsyncIterable<{ number: number; cells: string[]; unfinished?: boolean }> {
    const parser = parse({
      delimiter,
      record_delimiter: ['\r\n', '\n', '\r'],
      // Tills write 12" PIZZA without quoting it.
      relax_quotes: true,
      relax_column_count: true,
      // Or a space before an opening quote would make the quotes part of the value.
      ltrim: true,
      max_record_size: LONGEST_ROW,
      skip_records_with_error: skipBroken,
    })
    let number = 0
    // One row behind, to know the last.
    let last: { number: number; cells: string[] } | undefined
    try {
      for await (const cells of pipeline(text(parser), parser, () => {}) as AsyncIterable<string[]>) {
        if (last) yield last
        last = ++number > afterRow && holdsAnything(cells) ? { number, cells } : undefined
        // Not by the parser's option `to`, which ends its input while the next chunk may be on its way.
        if (number === upToRow) break
      }
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code === 'ERR_ENCODING_INVALID_ENCODED_DATA')
        throw notText(decoder.encoding)
      // It may be the header.
      if (last) yield last
      throw error instanceof CsvError ? new EndlessRow(Number(error.records) + 1) : error
    }
    if (last) yield { ...last, unfinished: !finished }
  }
  return { rows: rows(), progress: () => bytesRead / file.size }
}
