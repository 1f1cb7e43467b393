import { type Command, Option } from 'commander'
import { importFiles } from '../../retail/import/import-files.js'
import {
  DATE_ORDERS,
  DECIMAL_MARKS,
  DUPLICATE_RULES,
  IMPORT_KINDS,
  type ImportOptions,
} from '../../retail/import/options.js'
import { withClient } from '../connect.js'
import { CommandError } from '../failure.js'
import { EvenkeelCommand, placeOf, Selector, withClientOptions } from '../options.js'
import { reportEach } from '../progress.js'
import { stockService } from '../stock-service.js'
import { describeImport } from './import-text.js'

export const importCommand = withClientOptions(
  new EvenkeelCommand('import')
    .description('import CSV, TSV and xlsx files; importing the same rows again changes nothing')
    .argument('<files...>')
    .addOption(new Option('--as <kind>', 'what the rows are').choices(IMPORT_KINDS).makeOptionMandatory())
    .option('--dry-run', 'store nothing; show how each column is read, and what would change')
    .addOption(new Selector('--full', "with counts, also set the branch's unlisted SKUs to 0"))
    .option('--branch <code>', 'the branch, where the file names none')
    .option('--zone <name>', 'the zone of times without an offset, such as Europe/London')
    .option('--map <pairs>', 'columns by role, such as sku=Item,branch=Shop,quantity=Sold,time=When')
    .option('--encoding <name>', 'that of a text file which is not UTF-8, such as windows-1256')
    .option('--sheet <name>', "the workbook's sheet, where several have rows")
    .addOption(
      new Option('--decimal <mark>', 'the decimal mark, where 1,000 leaves it open').choices(DECIMAL_MARKS),
    )
    .addOption(new Option('--date-order <order>', 'where 03/04/2026 leaves it open').choices(DATE_ORDERS))
    .option('--at <time>', 'the time of every row, where the file has no time column')
    .option('--time-of-day <time>', 'the time of rows that have only a date, such as 21:30')
    .option('--till <name>', "keep these rows apart from equal rows in other tills' files")
    .option('--source <source>', 'that of the live events whose ids the rows carry')
    .addOption(
      new Option('--duplicates <meaning>', 'of a SKU that a count lists twice').choices(DUPLICATE_RULES),
    )
    .option('--after-movements', "take a count as later than its day's movements that have only a date")
    .option('--skip-shared', 'take rows shared with earlier files as the same sales')
    .option('--beside-live', 'take the rows as other sales than those that the branch sent live')
    .option('--beside-imports', 'take the rows as other sales than imported ones that look like them')
    .option('--codes-as-written', 'take codes as they are, such as 12 where 0012 is known, or 4711.00'),
).action((paths: string[], options: ImportOptions & { json?: boolean }, command: Command) =>
  withClient(placeOf(command), async (client, engine) => {
    await engine?.consume()
    const reports = await reportEach(
      (onProgress) => importFiles(paths, options, stockService(client), onProgress),
      options.json ? undefined : describeImport,
    )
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
