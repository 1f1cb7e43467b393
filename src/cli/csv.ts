import { type Command, Option } from 'commander'
import { stringify } from 'csv-stringify/sync'
import { guarded, TEXT_MARK } from '../retail/spreadsheet.js'
import { asJson, type Format } from './output.js'

interface CsvOptions {
  csv?: boolean
  textCodes?: boolean
  json?: boolean
}

/** Each column's name, and whether it holds a code, other text that users wrote, or a value of ours. */
export type CsvColumns<Item> = Partial<Record<keyof Item & string, 'code' | 'text' | 'value'>>

export function withCsvOptions(command: Command): Command {
  return command
    .option('--csv', 'print CSV')
    .addOption(
      new Option(
        '--text-codes',
        'print CSV in which an invisible mark makes a spreadsheet keep 0012 as it is',
      ).implies({ csv: true }),
    )
}

/** The format that the options ask for. What is typed wins over a variable. */
export function formatOf<Item>(
  command: Command,
  csv: (textCodes: boolean) => Format<Item>,
  table: Format<Item>,
): Format<Item> {
  const options = command.opts<CsvOptions>()
  if (options.csv && command.getOptionValueSource('json') !== 'cli') return csv(options.textCodes ?? false)
  return options.json ? asJson : table
}

/** The byte-order mark makes a spreadsheet read UTF-8. */
export function asCsv<Item>(kinds: CsvColumns<Item>, textCodes: boolean): Format<Item> {
  const columns = Object.keys(kinds) as (keyof Item & string)[]
  let warned = textCodes
  function cellOf(item: Item, column: keyof Item & string): string {
    const text = String(item[column] ?? '')
    if (kinds[column] === 'value') return text
    if (kinds[column] === 'code' && !warned && /^(0\d+|\d{12,})$/.test(text)) {
      console.error(
        `A spreadsheet would take the code ${text} for a number. To open this file in one, add --text-codes.`,
      )
      warned = true
    }
    const cell = guarded(text)
    return textCodes && kinds[column] === 'code' && /^(?!').*\p{Nd}/u.test(cell) ? TEXT_MARK + cell : cell
  }
  return (items, { first }) => {
    const rows = items.map((item) => columns.map((column) => cellOf(item, column)))
    return stringify(rows, { columns, header: first, bom: first, quoted_match: /[;\t]/ })
  }
}
