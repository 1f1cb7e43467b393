#!/usr/bin/env node
import { Command } from 'commander'
import { version } from 'evenkeel'
import { explain } from './failure.js'

/** Each is exported by the file of its name. */
const COMMANDS = [
  'serve',
  'console',
  'import',
  'imports',
  'send',
  'stock',
  'movements',
  'keys',
  'status',
  'parked',
  'effects',
  'replay',
  'audit',
  'losses',
  'migrate',
  'backup',
  'restore',
  'demo',
]

// A reader such as `head` may leave early. The command still finishes and closes its store.
process.stdout.on('error', (error: NodeJS.ErrnoException) => {
  if (error.code !== 'EPIPE') throw error
})

const program = new Command('evenkeel')
  .description('Applies each event once and in its business order, for the stock service or your own app.')
  .version(version)
// Together they take a third of a second to load, which one that only calls a server need not wait for.
const [, , typed = ''] = process.argv
for (const name of COMMANDS.includes(typed) ? [typed] : COMMANDS)
  program.addCommand((await import(`./commands/${name}.js`))[`${name}Command`])

try {
  await program.parseAsync()
} catch (error) {
  console.error(explain(error))
  process.exitCode = 1
}
// A user's app may hold a pool or a timer, which would keep the process alive.
process.stdout.write('', () => process.stderr.write('', () => process.exit()))
