import type { Command } from 'commander'
import type { StockLevel } from '../../retail/stock/levels.js'
import { withClient } from '../connect.js'
import { asCsv, type CsvColumns, formatOf, withCsvOptions } from '../csv.js'
import { EvenkeelCommand, existingPlaceOf, notEmpty, withClientOptions } from '../options.js'
import { asTable, printPages } from '../output.js'
import { applyWaitingEvents } from '../waiting-events.js'

interface Options {
  sku?: string
  branch?: string
  asOf?: string
  zone?: string
  negative?: boolean
}

const COLUMNS: CsvColumns<StockLevel> = {
  sku: 'code',
  branch: 'code',
  onHand: 'value',
  reserved: 'value',
  available: 'value',
  inTransit: 'value',
}

export const stockCommand = withClientOptions(
  withCsvOptions(
    new EvenkeelCommand('stock')
      .description('list stock levels')
      .option('--sku <code>', 'only this SKU', notEmpty)
      .option('--branch <code>', 'only this branch', notEmpty)
      .option(
        '--as-of <time>',
        'the levels at this time, such as 2026-03-04T21:00:00Z, or at the end of this date',
        notEmpty,
      )
      .option('--zone <name>', 'the zone of that date, such as Europe/London', notEmpty)
      .option('--negative', 'only the levels that are below zero now'),
  ),
).action((options: Options, command: Command) =>
  withClient(existingPlaceOf(command), async (client, engine) => {
    await applyWaitingEvents(client, engine)
    const { sku, branch, asOf, zone, negative } = options
    const format = formatOf(command, (textCodes) => asCsv(COLUMNS, textCodes), asLevelTable)
    const query = { sku, branch, asOf, zone, negative: negative ? 'true' : undefined }
    await printPages(client.pages<StockLevel>('stock', query), format)
  }),
)

const asLevelTable = asTable<StockLevel>({
  none: 'No levels match.',
  header: ['SKU', 'BRANCH', 'ON HAND', 'RESERVED', 'AVAILABLE', 'IN TRANSIT'],
  cells: (level) => [level.sku, level.branch, level.onHand, level.reserved, level.available, level.inTransit],
  textColumns: 2,
})
