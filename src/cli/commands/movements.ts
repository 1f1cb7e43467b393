import type { Command } from 'commander'
import type { HistoryItem } from '../../retail/stock/history.js'
import { withClient } from '../connect.js'
import { asCsv, type CsvColumns, formatOf, withCsvOptions } from '../csv.js'
import { EvenkeelCommand, existingPlaceOf, notEmpty, withClientOptions } from '../options.js'
import { asTable, type Format, printPages, second, short } from '../output.js'
import { applyWaitingEvents } from '../waiting-events.js'

type Line = HistoryItem & { status: string }

const COLUMNS: CsvColumns<Line> = {
  sku: 'code',
  branch: 'code',
  time: 'value',
  type: 'value',
  delta: 'value',
  quantity: 'value',
  variance: 'value',
  status: 'value',
  flag: 'value',
  reason: 'text',
  source: 'text',
  id: 'code',
  importId: 'code',
  ingestedAt: 'value',
}

export const movementsCommand = withClientOptions(
  withCsvOptions(
    new EvenkeelCommand('movements')
      .description('list the movements and counts behind the levels')
      .option('--sku <code>', 'only this SKU', notEmpty)
      .option('--branch <code>', 'only this branch', notEmpty),
  ),
).action(({ sku, branch }: { sku?: string; branch?: string }, command: Command) =>
  withClient(existingPlaceOf(command), async (client, engine) => {
    await applyWaitingEvents(client, engine)
    await printPages(
      client.pages<HistoryItem>('movements', { sku, branch }),
      formatOf(command, asHistoryCsv, asHistoryTable),
    )
  }),
)

function statusOf({ voidedBy, absorbed }: HistoryItem): string {
  return voidedBy ? 'voided' : absorbed ? 'absorbed' : ''
}

function asHistoryCsv(textCodes: boolean): Format<HistoryItem> {
  const format = asCsv<Line>(COLUMNS, textCodes)
  return (items, place) =>
    format(
      items.map((item) => ({ ...item, status: statusOf(item) })),
      place,
    )
}

const asHistoryTable = asTable<HistoryItem>({
  none: 'No movements match.',
  header: ['SKU', 'BRANCH', 'TIME', 'TYPE', 'REASON', 'STATUS', 'DELTA', 'COUNTED'],
  cells: (item) => {
    const { sku, branch, time, type, reason = '', delta = '', quantity = '' } = item
    return [sku, branch, second(time), type, short(reason), statusOf(item), delta, quantity]
  },
  textColumns: 6,
})
