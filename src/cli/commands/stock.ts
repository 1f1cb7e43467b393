import type { Command } from 'commander'
import { stringify } from 'csv-stringify/sync'
import type { Engine } from 'evenkeel'
import { ApiError } from '../../client/transport.js'
import type { StockLevel } from '../../retail/stock/levels.js'
import type { Client } from '../client.js'
import { withClient } from '../connect.js'
import { EvenkeelCommand, existingPlaceOf, notEmpty, withClientOptions } from '../options.js'
import { asJson, asTable, type Format, number, printPages } from '../output.js'

interface Options {
  sku?: string
  branch?: string
  asOf?: string
  zone?: string
  negative?: boolean
  csv?: boolean
  json?: boolean
}

const COLUMNS = ['sku', 'branch', 'onHand', 'reserved', 'available', 'inTransit'] as const

export const stockCommand = withClientOptions(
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
    .option('--negative', 'only the levels that are below zero now')
    .option('--csv', 'print CSV'),
).action((options: Options, command: Command) =>
  withClient(existingPlaceOf(command), async (client, engine) => {
    await applyWaitingEvents(client, engine).catch((error: unknown) => {
      // A branch's key may not see the status.
      if (error instanceof ApiError && error.code === 'forbidden') return
      if (!(error instanceof ApiError && /^(broker|topic)-unavailable$/.test(error.code))) throw error
      console.error('The lag cannot be read from Kafka, so events may be missing from these levels.')
    })
    const { sku, branch, asOf, zone, negative } = options
    const format =
      options.csv && command.getOptionValueSource('json') !== 'cli'
        ? asCsv
        : options.json
          ? asJson
          : asLevelTable
    const query = { sku, branch, asOf, zone, negative: negative ? 'true' : undefined }
    await printPages(client.pages<StockLevel>('stock', query), format)
  }),
)

/** A server that was stopped may have left acknowledged events behind, and the levels should count them. */
async function applyWaitingEvents(client: Client, engine: Engine | undefined): Promise<void> {
  const { lag, consumers } = await client.status()
  const failed = consumers.find(({ name }) => name === 'stock')?.parked.failed
  if (failed)
    console.error(`SKUs whose levels lack parked events: ${number(failed)}. "evenkeel parked" lists them.`)
  if (lag === 0) return
  if (engine && consumers.some(({ workers }) => workers === 0)) {
    console.error(`Applying ${number(lag)} waiting events first`)
    await engine.consume()
    await client
      .catchUp()
      .catch((error: Error) => console.error(`Some events are still waiting. ${error.message}`))
  } else console.error(`${number(lag)} events are still waiting, and may be missing from these levels.`)
}

/** The byte-order mark makes a spreadsheet read UTF-8, and an apostrophe keeps a code from being a formula. */
const asCsv: Format<StockLevel> = (levels, { first }) => {
  const asText = (code: string) => (/^[=+\-@]/.test(code) ? `'${code}` : code)
  const rows = levels.map((level) => ({ ...level, sku: asText(level.sku), branch: asText(level.branch) }))
  return stringify(rows, { columns: [...COLUMNS], header: first, bom: first, quoted_match: /;/ })
}

const asLevelTable = asTable<StockLevel>({
  none: 'No levels match.',
  header: ['SKU', 'BRANCH', 'ON HAND', 'RESERVED', 'AVAILABLE', 'IN TRANSIT'],
  cells: (level) => COLUMNS.map((column) => level[column]),
  textColumns: 2,
})
