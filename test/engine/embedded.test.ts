// PGlite as it comes never syncs, never cleans up, and lets two processes in.

import { mkdirSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { startEngine } from 'evenkeel'
import { expect, onTestFinished, test, vi } from 'vitest'
import { DATABASE_FOLDER } from '#dist/engine/database/embedded/directory'
import { note, notesApp, ONCE, seen, send } from '../support/notes-app.mjs'
import { notesWorker, ROOT, serve, TOKEN } from '../support/processes.js'
import { request } from '../support/retail.js'
import { embeddedStore, scratchDirectory, scratchFile, start } from '../support/stores.js'

const WAIT = { waitMs: 60_000 }

async function serveWatched(store) {
  const watch = scratchDirectory()
  const env = {
    EVENKEEL_TOKEN: TOKEN,
    SYNC_WATCH: watch,
    NODE_OPTIONS: `--require "${ROOT}test/support/watch-syncs.cjs"`,
  }
  const synced = () => readFileSync(join(watch, 'synced'), 'utf8').split('\n')
  return { ...(await serve(store, { env })), synced, failSyncs: () => writeFileSync(join(watch, 'fail'), '') }
}

test('a new directory is synced whole, and then the WAL before each acknowledgement', async () => {
  const data = join(scratchDirectory(), 'new')
  const server = await serveWatched({ data })
  const draft = join(data, `${DATABASE_FOLDER}.new`)
  expect(server.synced()).toEqual(
    expect.arrayContaining([join(draft, 'global/pg_control'), join(draft, 'base'), draft, data]),
  )

  const walSyncs = () => server.synced().filter((path) => /pg_wal\/[0-9A-F]{24}$/.test(path)).length
  for (let sent = 0; sent < 10; sent++) {
    const before = walSyncs()
    expect((await server.post(request('A', 1))).status).toBe(202)
    expect(walSyncs()).toBeGreaterThan(before)
    await server.call('/v1/status', { headers: { prefer: 'wait=30' } })
  }
})

test('a failed sync acknowledges nothing and ends the server with its cause', async () => {
  const server = await serveWatched(await embeddedStore())
  server.failSyncs()
  expect((await server.post(request('A', 1))).status).toBe(503)
  expect(await server.exited).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/error: The embedded database .* failed: EIO/),
  })
})

test('a directory has one process at a time, and kill -9 does not leave it locked', async () => {
  const store = await embeddedStore()
  const worker = notesWorker(store)
  await worker.printed(/started/)
  await expect(startEngine(notesApp(), store)).rejects.toMatchObject({ code: 'directory-in-use' })
  await worker.kill()

  await start(notesApp(), store)
  await expect(startEngine(notesApp(), store)).rejects.toMatchObject({ code: 'directory-in-use' })
})

test('a crash while the directory was being made leaves nothing in the way', async () => {
  const data = scratchDirectory()
  mkdirSync(join(data, `${DATABASE_FOLDER}.new`))
  writeFileSync(join(data, `${DATABASE_FOLDER}.new`, 'PG_VERSION'), '18\n')
  const engine = await start(notesApp(), { data })
  await engine.publish([note(1)], WAIT)
  expect(await seen(engine)).toEqual([1])
})

test('tables are vacuumed and analysed, and the WAL is checkpointed, without being asked', async () => {
  const churn = async (_, { sql }) => {
    await sql`insert into seen (n) select generate_series(1, 30000)`
    await sql`delete from seen`
    await sql`select pg_logical_emit_message(true, 'filler', repeat('x', 10000000)) from generate_series(1, 28)`
  }
  const engine = await start(notesApp(churn), await embeddedStore())
  await engine.publish([note(1)], WAIT)
  const upkeep = async (sql) => {
    const [row] = await sql`
      select vacuum_count > 0 as vacuumed, analyze_count > 0 as analysed, pg_relation_size(relid)::int as bytes,
             (select pg_current_wal_insert_lsn() - redo_lsn < 1e7 from pg_control_checkpoint()) as checkpointed
      from pg_stat_user_tables where relname = 'seen'`
    return row
  }
  await expect
    .poll(() => engine.read(engine.app.consumers[0], upkeep))
    .toEqual({ vacuumed: true, analysed: true, bytes: 0, checkpointed: true })
})

test('a slow recovery after a runaway statement is not taken for an outage, and the key parks', async () => {
  const runaway = vi.fn((_, { sql }) => sql`select count(*) from (select generate_series(1, 1e15)) endless`)
  const engine = await start(notesApp(runaway, { ...ONCE, timeoutMs: 800 }), await embeddedStore())
  const slowStart = scratchFile(
    'Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 3000)',
    'slow.cjs',
  )
  vi.stubEnv('NODE_OPTIONS', `--require "${slowStart}"`)
  onTestFinished(() => vi.unstubAllEnvs())

  expect(await send(engine, note(1))).toEqual(['parked:failed'])
  expect(runaway).toHaveBeenCalledOnce()
})

test("a directory that is another PGlite's, or damaged, is refused and left alone", async () => {
  const other = await embeddedStore()
  renameSync(join(other.data, DATABASE_FOLDER), join(other.data, 'pglite-0.9'))
  await expect(startEngine(notesApp(), other)).rejects.toThrow(/holds a pglite-0.9 database/)
  expect(readdirSync(other.data)).not.toContain(DATABASE_FOLDER)

  const damaged = await embeddedStore()
  rmSync(join(damaged.data, DATABASE_FOLDER, 'PG_VERSION'))
  await expect(startEngine(notesApp(), damaged)).rejects.toThrow(/lost its PG_VERSION/)
})

test('PGlite stays at the minor version that stored directories have, until they can be migrated', () => {
  const { version } = JSON.parse(
    readFileSync(`${ROOT}node_modules/@electric-sql/pglite/package.json`, 'utf8'),
  )
  expect(`pglite-${version.replace(/\.\d+$/, '')}`).toBe(DATABASE_FOLDER)
})
