#!/usr/bin/env node
import { Command } from 'commander'
import { version } from 'evenkeel'
import { auditCommand } from './commands/audit.js'
import { backupCommand } from './commands/backup.js'
import { consoleCommand } from './commands/console.js'
import { demoCommand } from './commands/demo.js'
import { effectsCommand } from './commands/effects.js'
import { importCommand } from './commands/import.js'
import { importsCommand } from './commands/imports.js'
import { keysCommand } from './commands/keys.js'
import { lossesCommand } from './commands/losses.js'
import { migrateCommand } from './commands/migrate.js'
import { movementsCommand } from './commands/movements.js'
import { parkedCommand } from './commands/parked.js'
import { replayCommand } from './commands/replay.js'
import { restoreCommand } from './commands/restore.js'
import { sendCommand } from './commands/send.js'
import { serveCommand } from './commands/serve.js'
import { statusCommand } from './commands/status.js'
import { stockCommand } from './commands/stock.js'
import { explain } from './failure.js'

// A reader such as `head` may leave early. The command still finishes and closes its store.
process.stdout.on('error', (error: NodeJS.ErrnoException) => {
  if (error.code !== 'EPIPE') throw error
})

const program = new Command('evenkeel')
  .description('Applies each event once and in its business order, for the stock service or your own app.')
  .version(version)
for (const command of [
  serveCommand,
  consoleCommand,
  importCommand,
  importsCommand,
  sendCommand,
  stockCommand,
  movementsCommand,
  keysCommand,
  statusCommand,
  parkedCommand,
  effectsCommand,
  replayCommand,
  auditCommand,
  lossesCommand,
  migrateCommand,
  backupCommand,
  restoreCommand,
  demoCommand,
]) {
  program.addCommand(command)
}

try {
  await program.parseAsync()
} catch (error) {
  console.error(explain(error))
  process.exitCode = 1
}
// A user's app may hold a pool or a timer, which would keep the process alive.
process.stdout.write('', () => process.stderr.write('', () => process.exit()))
