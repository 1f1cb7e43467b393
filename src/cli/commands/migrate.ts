import type { Command } from 'commander'
import { loadApp } from '../app-file.js'
import { appOption, EvenkeelCommand, jsonOption, placeOf, Selector, withStoreOptions } from '../options.js'
import { print, printJson } from '../output.js'
import { openStore, stderrLogger } from '../store.js'

export const migrateCommand = withStoreOptions(new EvenkeelCommand('migrate'))
  .description("bring the store's tables up to date, as serve does when it starts")
  .addOption(
    new Selector(
      '--move-log',
      'leave the Kafka topics in use, and whatever is unread in them, for the log named now',
    ),
  )
  .addOption(
    new Selector(
      '--pass-over',
      "in a takeover, go on from the later of the old group's offsets and the consumer's own",
    ),
  )
  .addOption(appOption())
  .addOption(jsonOption())
  .action(
    async (
      { json, moveLog, passOver }: { json?: boolean; moveLog?: boolean; passOver?: boolean },
      command: Command,
    ) => {
      const place = placeOf(command)
      const { app } = await loadApp(place)
      const engine = await openStore(app, place, {
        upgrade: true,
        share: true,
        moveLog,
        passOver,
        logger: stderrLogger('warn'),
      })
      await engine.stop()
      const { migrated } = engine
      if (json) await printJson({ migrated })
      else
        await print(`${migrated.map((name) => `Ran migration ${name}\n`).join('')}The store is up to date.\n`)
    },
  )
