// What a released version stored must open, whole, in every later one. If this fails, add a migration: never change a fixture.

import { execFileSync } from 'node:child_process'
import { createReadStream, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { brotliDecompressSync } from 'node:zlib'
import { restore } from 'evenkeel'
import { BranchClient } from 'evenkeel/client'
import { createServer } from 'evenkeel/server'
import { describe, expect, onTestFinished, test } from 'vitest'
import { retailApi, retailApp } from '#dist/retail/app'
import { httpClient, TOKEN } from '../support/processes.js'
import { drained } from '../support/receivers.js'
import { expectCleanAudit, replay, rollBack } from '../support/replays.js'
import {
  embeddedStore,
  postgresStore,
  postgresUrl,
  scratchDirectory,
  silent,
  start,
} from '../support/stores.js'

describe('Format 1', () => {
  const fixture = (name) => new URL(`1/${name}`, import.meta.url)
  const { token, file, events, results, answers } = JSON.parse(readFileSync(fixture('known.json'), 'utf8'))

  async function restored(store) {
    await restore(store, createReadStream(fixture('backup.gz')))
    return store
  }

  test.for([
    ['as a data directory', (home) => ({ data: join(home, 'data') }), true],
    ['as a backup, embedded', async () => restored(await embeddedStore()), true],
    ['as a backup, on PostgreSQL', async () => restored(await postgresStore()), postgresUrl],
  ])('opens %s, and goes on', async ([, open, possible], { skip }) => {
    skip(!possible)
    const home = scratchDirectory()
    execFileSync('tar', ['-x'], {
      cwd: home,
      input: brotliDecompressSync(readFileSync(fixture('files.tar.br'))),
    })
    const sent = []
    const deliver = (_, { idempotencyKey }) => sent.push(idempotencyKey)
    const effects = { webhook: deliver, email: deliver }
    const engine = await start(retailApp, { ...(await open(home)), effects, consume: false })
    const server = await createServer(engine, { tokens: [TOKEN], ...retailApi, logger: silent })
    const url = await server.listen({ host: '127.0.0.1', port: 0 })
    onTestFinished(() => server.close())
    const { call } = httpClient(url)
    for (const [path, answer] of Object.entries(answers))
      expect((await call(`/v1/${path}`)).body, path).toMatchObject(answer)

    // Repeats are known for what they are: of events, of a version, and of a file's rows.
    await engine.consume()
    const wait = { waitMs: 60_000 }
    expect(await engine.publish(events, wait)).toEqual(results)
    const paid = events.find(({ id }) => id === 'paid-2')
    const more = [
      { ...paid, id: 'again' },
      { ...paid, id: 'gap-2', subject: 'gap' },
    ]
    expect(await engine.publish(more, wait)).toMatchObject([
      { reason: 'duplicate-version' },
      { status: 'applied' },
    ])
    const imported = await call('/v1/imports/files?name=again.csv&as=receipts', {
      method: 'POST',
      body: file,
    })
    expect(imported.body).toMatchObject({ imported: 0, repeated: 2 })
    await new BranchClient({ url, token, branch: 'YORK', spool: join(home, 'spool') }).flush()

    await engine.effects.release({ by: 'test' })
    await engine.effects.retry({ all: true })
    await drained(engine)
    expect(sent).toEqual(
      expect.arrayContaining(answers['effects?state=failed'].items.map((one) => one.idempotencyKey)),
    )
    expect(new Set(sent).size).toBe(sent.length)

    for (const consumer of retailApp.consumers)
      expect(await replay(engine, 'check', {}, consumer)).toMatchObject({ state: 'ready', differences: 0 })
    expect(await rollBack(engine, 'stock')).toMatchObject({ name: 'original', state: 'live' })
    expect((await call('/v1/stock?branch=YORK')).body.items).toMatchObject([
      { sku: 'SPOOLED', onHand: '4' },
      { sku: 'TEA-250', onHand: '38', reserved: '2' },
      { sku: 'چای-12', onHand: '30', reserved: '3' },
    ])
    await expectCleanAudit(engine)
  })
})
