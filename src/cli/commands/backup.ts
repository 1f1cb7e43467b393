import { randomBytes } from 'node:crypto'
import { once } from 'node:events'
import { createReadStream, createWriteStream, existsSync, renameSync, rmSync } from 'node:fs'
import { dirname } from 'node:path'
import type { Writable } from 'node:stream'
import { pipeline } from 'node:stream/promises'
import type { Command } from 'commander'
import { type BackupOptions, backUp } from 'evenkeel'
import { fetchFrom, readAnswer, toRequest, unreachable } from '../../client/transport.js'
import { readBackup } from '../../engine/backup/format.js'
import { syncPath } from '../../engine/sync-path.js'
import { findServer } from '../connect.js'
import type { Announcement } from '../data-files.js'
import { CommandError } from '../failure.js'
import { EvenkeelCommand, existingPlaceOf, Selector, storeOf, withClientOptions } from '../options.js'
import { number, plain, print, printJson } from '../output.js'
import { onSignal } from '../signals.js'

export const backupCommand = withClientOptions(
  new EvenkeelCommand('backup')
    .description('write all that the store holds to a file, also while it runs')
    .argument('<file>', 'a new file, such as evenkeel.backup.gz')
    .addOption(
      new Selector('--skip-other-tables', 'go ahead although the database has tables that are left out'),
    ),
).action(async (path: string, options: BackupOptions & { json?: boolean }, command: Command) => {
  const place = existingPlaceOf(command)
  if (existsSync(path)) throw new CommandError(`${path} exists already, and a backup replaces nothing.`)

  // It gets its name only once it is on disk, and has been read back whole.
  const draft = `${path}.${randomBytes(4).toString('hex')}.partial`
  onSignal().addEventListener('abort', () => {
    rmSync(draft, { force: true })
    process.exit(1)
  })
  try {
    const output = createWriteStream(draft, { flags: 'wx', mode: 0o600, flush: true })
    await once(output, 'open')
    const server = await findServer(place)
    await (server ? download(server, output, options) : backUp(storeOf(place), output, options))
    const summary = await readBackup(createReadStream(draft))
    renameSync(draft, path)
    syncPath(dirname(path))
    const { rows, tables, takenAt } = summary
    await (options.json
      ? printJson({ file: path, ...summary })
      : print(`${plain(path)} holds ${number(rows)} rows of ${tables} tables, as of ${takenAt}.\n`))
  } finally {
    rmSync(draft, { force: true })
  }
})

async function download(
  { url, token }: Announcement,
  output: Writable,
  { skipOtherTables = false }: BackupOptions,
): Promise<void> {
  const request = toRequest(token, 'backup', { query: { skipOtherTables: String(skipOtherTables) } })
  const response = await fetchFrom(url, request).catch((error) => Promise.reject(unreachable(url, error)))
  if (!response.ok) readAnswer({ status: response.status, body: await response.text() })
  await pipeline(response.body ?? [], output).catch((error: Error) => {
    throw 'syscall' in error ? error : new CommandError(`The server at ${url} broke off. Its log says why.`)
  })
}
