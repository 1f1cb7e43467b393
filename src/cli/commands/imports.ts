import type { Command } from 'commander'
import type { ImportRecord } from '../../retail/import/ledger/records.js'
import { type UndoReport, undoImports } from '../../retail/import/undo.js'
import { withClient } from '../connect.js'
import { CommandError } from '../failure.js'
import {
  asDefault,
  EvenkeelCommand,
  existingPlaceOf,
  notEmpty,
  Selector,
  withClientOptions,
} from '../options.js'
import { asJson, asTable, number, plain, printPages, second, short } from '../output.js'
import { reportEach } from '../progress.js'
import { stockService } from '../stock-service.js'

const asImportTable = asTable<ImportRecord>({
  none: 'Nothing has been imported.',
  header: ['ID', 'STARTED', 'STATE', 'AS', 'BRANCH', 'FILE', 'ROWS', 'NEW'],
  cells: ({ id, startedAt, state, kind, branch, file, rows, imported }) => [
    id,
    second(startedAt),
    state,
    kind,
    branch ?? (kind === 'products' ? '' : 'several'),
    short(file),
    number(rows),
    number(imported),
  ],
  textColumns: 6,
})

const list = withClientOptions(
  new EvenkeelCommand('list')
    .description('list imports, newest first')
    .addOption(new Selector('--branch <code>', "only this branch's files").argParser(notEmpty)),
).action(({ branch, json }: { branch?: string; json?: boolean }, command: Command) =>
  withClient(existingPlaceOf(command), (client) =>
    printPages(client.pages<ImportRecord>('imports', { branch }), json ? asJson : asImportTable),
  ),
)

const undo = withClientOptions(
  new EvenkeelCommand('undo')
    .description("void an import's movements or counts; its file, or a corrected one, can then be imported")
    .argument('<ids...>')
    .addOption(new Selector('--with-shared', 'also void rows that later imports hold too')),
).action((ids: string[], { json, withShared }: { json?: boolean; withShared?: boolean }, command: Command) =>
  withClient(existingPlaceOf(command), async (client, engine) => {
    await engine?.consume()
    const describe = ({ id, file, voided }: UndoReport) =>
      `${plain(file)}: ${number(voided)} entries voided (import ${id})\n`
    const reports = await reportEach(
      (onProgress) => undoImports(ids, { withShared }, stockService(client), onProgress),
      json ? undefined : describe,
    )
    if (reports.some(({ parked }) => parked > 0)) {
      throw new CommandError(
        'Some voids wait behind a failed event, and will apply after it. "evenkeel parked" lists their SKUs.',
      )
    }
  }),
)

export const importsCommand = new EvenkeelCommand('imports')
  .description('list imports, and undo them')
  .addCommand(asDefault(list), { isDefault: true })
  .addCommand(undo)
