import { createReadStream } from 'node:fs'
import type { Command } from 'commander'
import { restore } from 'evenkeel'
import { readBackup } from '../../engine/backup/format.js'
import { EvenkeelCommand, jsonOption, placeOf, storeOf, withStoreOptions } from '../options.js'
import { number, plain, print, printJson } from '../output.js'

export const restoreCommand = withStoreOptions(new EvenkeelCommand('restore'))
  .description('fill a new store from a backup, and hold its effects')
  .argument('<file>', 'from "evenkeel backup"')
  .addOption(jsonOption())
  .action(async (path: string, { json }: { json?: boolean }, command: Command) => {
    const store = storeOf(placeOf(command))
    // So that damage is named as that, and before any directory is made.
    await readBackup(createReadStream(path))
    const summary = await restore(store, createReadStream(path))
    const { rows, tables, takenAt } = summary
    await (json
      ? printJson(summary)
      : print(`Restored ${number(rows)} rows of ${tables} tables, as of ${plain(takenAt)}.
Effects are held. "evenkeel effects" lists them, and "evenkeel effects release" lets them go.
`))
  })
