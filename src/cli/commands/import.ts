import { type Command, Option } from 'commander'
import { type EventResult, quote } from 'evenkeel'
import { ApiError } from '../../client/transport.js'
import { type ImportReport, importFiles } from '../../retail/import/import-files.js'
import { IMPORT_KINDS, type ImportOptions } from '../../retail/import/options.js'
import type { OverlapAnswer, RowsAnswer } from '../../retail/import/routes.js'
import type { StockService } from '../../retail/import/service.js'
import type { Client } from '../client.js'
import { withClient } from '../connect.js'
import { CommandError } from '../failure.js'
import { EvenkeelCommand, placeOf, withClientOptions } from '../options.js'
import { number, print, printJson } from '../output.js'
import { importProgress } from '../progress.js'

export const importCommand = withClientOptions(
  new EvenkeelCommand('import')
    .description('import CSV files; importing the same rows again changes nothing')
    .argument('<files...>')
    .addOption(new Option('--as <kind>', 'what the rows are').choices(IMPORT_KINDS).makeOptionMandatory())
    .option('--branch <code>', 'the branch, where the file names none')
    .option('--zone <name>', 'the zone of times without an offset, such as Europe/London')
    .option('--map <pairs>', 'columns by role, such as sku=Item,branch=Shop,quantity=Sold,time=When')
    .option('--at <time>', 'the time of every row, where the file has no time column')
    .option('--time-of-day <time>', 'the time of rows that have only a date, such as 21:30')
    .option('--till <name>', "keep these rows apart from equal rows in other tills' files")
    .option('--skip-shared', 'take rows shared with earlier files as the same sales')
    .option('--beside-live', 'take the rows as other sales than those that the branch sent live')
    .option('--beside-imports', 'take the rows as other sales than imported ones that look like them'),
).action((paths: string[], options: ImportOptions & { json?: boolean }, command: Command) =>
  withClient(placeOf(command), async (client, engine) => {
    await engine?.consume()
    const progress = importProgress()
    const reports: ImportReport[] = []
    try {
      for await (const report of importFiles(paths, options, stockService(client), progress.update)) {
        progress.clear()
        reports.push(report)
        if (!options.json) await print(describe(report))
      }
    } finally {
      progress.clear()
      // Files that were imported before a later one failed are still reported.
      if (options.json && reports.length > 0) await printJson(reports)
    }
    if (reports.some(({ conflicts }) => conflicts > 0)) {
      throw new CommandError(
        'Another import brought some of the same rows at the same time. Each counts once. If they are other sales, GET /v1/conflicts lists them.',
      )
    }
    if (reports.some(({ parked }) => parked > 0)) {
      throw new CommandError(
        'Some rows wait behind a failed event, and will apply after it. "evenkeel parked" lists their SKUs.',
      )
    }
    if (reports.some(({ refused }) => refused > 0)) {
      throw new CommandError("Some counts were refused, because by the store's clock they are in the future.")
    }
  }),
)

function stockService(client: Client): StockService {
  return {
    catchUp: () => client.catchUp(),
    checkRows: async (json) => (await client.call<RowsAnswer>('imports/check-rows', { json })).body,
    checkOverlap: async (json) => (await client.call<OverlapAnswer>('imports/check-overlap', { json })).body,
    async isStored({ source, id }) {
      try {
        await client.call('events/outcome', { query: { source, id } })
        return true
      } catch (error) {
        if (error instanceof ApiError && error.code === 'unknown-event') return false
        throw error
      }
    },
    async settle(json) {
      for (;;) {
        const { status, body } = await client.call<{ results: EventResult[] }>('events', {
          json,
          waitSeconds: 30,
        })
        if (status === 200) return body.results
        // Once they are settled, sending them again is the way to get every outcome in one answer.
        await client.catchUp()
      }
    },
  }
}

function describe(report: ImportReport): string {
  const parts: [number, string][] = [
    [report.repeated, 'already imported'],
    [report.skipped, 'of quantity 0 skipped'],
    [report.refused, 'refused'],
    [report.conflicts, 'in conflict'],
    [report.parked, 'parked'],
  ]
  const notes: [number, string][] = [
    [report.absorbed, "dated before a later count, which leave today's levels as they are"],
    [report.atClockChange, 'in an hour when the clocks changed, read by the offset before the change'],
    [report.inFuture, 'dated in the future, which count as of now'],
  ]
  const rest = parts.filter(([count]) => count > 0).map(([count, what]) => `, ${number(count)} ${what}`)
  return [
    `${report.file}: ${number(report.imported)} of ${number(report.rows)} rows imported${rest.join('')} (import ${report.id})\n`,
    `  Columns: ${Object.entries(report.columns)
      .map(([role, name]) => `${role}=${quote(name)}`)
      .join(', ')}\n`,
    ...notes.filter(([count]) => count > 0).map(([count, what]) => `  Rows ${what}: ${number(count)}\n`),
  ].join('')
}
