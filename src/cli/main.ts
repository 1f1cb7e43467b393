#!/usr/bin/env node
import { Command } from 'commander'
import { version } from 'evenkeel'
import { importCommand } from './commands/import.js'
import { migrateCommand } from './commands/migrate.js'
import { serveCommand } from './commands/serve.js'
import { statusCommand } from './commands/status.js'
import { stockCommand } from './commands/stock.js'
import { explain } from './failure.js'

// A reader such as `head` may leave early. The command still finishes and closes its store.
process.stdout.on('error', (error: NodeJS.ErrnoException) => {
  if (error.code !== 'EPIPE') throw error
})

const program = new Command('evenkeel')
  .description('A stock service that applies each event once and in its business order.')
  .version(version)
for (const command of [serveCommand, importCommand, stockCommand, statusCommand, migrateCommand]) {
  program.addCommand(command)
}

try {
  await program.parseAsync()
} catch (error) {
  console.error(explain(error))
  process.exitCode = 1
}
