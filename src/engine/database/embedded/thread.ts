// The worker thread in which PGlite runs. It speaks PostgreSQL's wire protocol with `ThreadSocket`.

import { existsSync, readdirSync, renameSync, rmSync, statfsSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { type MessagePort, parentPort, workerData } from 'node:worker_threads'
import { PGlite } from '@electric-sql/pglite'
import { messageOf } from '../../errors.js'
import { syncPath } from '../../sync-path.js'
import type { FromThread } from './socket.js'
import { SyncedFS } from './synced-fs.js'

const TERMINATE = 'X'.charCodeAt(0)
const WAL_SEGMENT_BYTES = 16 * 2 ** 20

const port = parentPort as MessagePort
const directory = workerData as string

function send(message: FromThread): void {
  port.postMessage(message)
}

/** Ends this thread only. */
function fail(reason: unknown): never {
  send({ failure: messageOf(reason) })
  process.exit(1)
}

/** A crash half way must leave no directory that looks like a database, so it is made under another name. */
async function create(): Promise<void> {
  const draft = `${directory}.new`
  rmSync(draft, { recursive: true, force: true })
  await (await PGlite.create(draft)).close()
  for (const name of readdirSync(draft, { recursive: true, encoding: 'utf8' })) syncPath(join(draft, name))
  syncPath(draft)
  renameSync(draft, directory)
  syncPath(dirname(directory))
}

async function open(): Promise<PGlite> {
  if (!existsSync(directory)) await create()
  return PGlite.create({
    fs: new SyncedFS(directory, fail),
    // -F turns fsync off, and the default method, fdatasync, does nothing under Emscripten.
    startParams: [
      ...PGlite.defaultStartParams.filter((flag) => flag !== '-F'),
      '-c',
      'wal_sync_method=fsync',
    ],
  })
}

/** PGlite does not say why PostgreSQL would not start. */
function failToOpen(reason: unknown): never {
  const { bavail, bsize } = statfsSync(dirname(directory))
  return fail(bavail * bsize < WAL_SEGMENT_BYTES ? `the disk is full (${messageOf(reason)})` : reason)
}

const database = await open().catch(failToOpen)

async function answer(request: Uint8Array): Promise<void> {
  if (request[0] === TERMINATE) {
    await database.close()
    process.exit(0)
  }
  const parts: Uint8Array[] = []
  // PGlite reuses the memory that it hands over.
  await database.execProtocolRawStream(request, {
    syncToFs: false,
    onRawData: (bytes) => parts.push(bytes.slice()),
  })
  send({ parts })
}

port.on('message', (request: Uint8Array) => answer(request).catch(fail))
