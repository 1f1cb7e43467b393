import { createServer } from 'evenkeel/server'
import { pino } from 'pino'
import { expect, onTestFinished, test } from 'vitest'
import { z } from 'zod'
import { outlineOf } from '#dist/engine/logger'
import { note, notesApp, notesStream, ONCE, send, version, versionedApp } from '../support/notes-app.mjs'
import { ROOT, serve } from '../support/processes.js'
import { appendRaw } from '../support/raw-log.js'
import { replay } from '../support/replays.js'
import { anyStore, embeddedStore, start } from '../support/stores.js'

const CARD = '4111-1111'

test('no failure puts a payload or a token in the log, and the store has each error whole', async () => {
  const lines = []
  const logger = pino({ level: 'trace' }, { write: (line) => lines.push(JSON.parse(line)) })
  const store = await embeddedStore()
  await (await start(notesApp(), store)).stop()
  await appendRaw(store, 'notes', [`{"card": x${CARD}}`])
  const Noted = z.looseObject({ n: z.number() }).transform((data) => {
    if (data.n === 4) throw new Error(`A validator has failed for ${data.card}`)
    return data
  })
  const handle = async ({ data: { n, card }, recorded }, { sql, effect }) => {
    if (n === 1 || recorded) await sql`select ${card}::integer`
    effect('charge', card, { card })
  }
  const charge = {
    deliver: ({ card }) => Promise.reject(new Error(`Declined: ${card}`)),
    retry: { attempts: 1 },
  }
  const engine = await start(
    notesApp(handle, { ...ONCE, streams: [notesStream({ events: { Noted } })], effects: { charge } }),
    { ...store, logger },
  )
  const server = await createServer(engine, { tokens: ['the-token'], logger })
  onTestFinished(() => server.close())

  const paying = (n) => ({ specversion: '1.0', ...note(n, `key-${n}`), data: { n, card: CARD } })
  await send(engine, paying(1), paying(2))
  expect((await replay(engine, 'check')).error).toContain(CARD)
  const failed = await server.inject({
    method: 'POST',
    url: '/v1/events',
    headers: { authorization: 'Bearer the-token' },
    body: paying(4),
  })
  expect(failed.statusCode).toBe(500)

  await expect
    .poll(() => lines.map(({ kind, msg }) => kind ?? msg).sort())
    .toEqual([
      'A delivery failed',
      'A replay has failed',
      'A request failed',
      'An event failed, and its key is parked',
      'dead-letter',
      'effect-failed',
      'failed',
    ])
  expect(JSON.stringify(lines)).not.toMatch(new RegExp(`${CARD}|x4111|the-token`))
  expect(lines).toContainEqual(
    expect.objectContaining({ key: 'key-1', error: expect.objectContaining({ code: '22P02' }) }),
  )
  expect((await engine.status()).alerts.map(({ message }) => message.includes('4111'))).toEqual([
    true,
    true,
    true,
  ])
})

test("an error's outline has its frames and its cause, and no line of a message", () => {
  const error = new TypeError('Bad:\n    at the secret', {
    cause: Object.assign(new Error('secret'), { code: 'EPIPE' }),
  })
  expect(outlineOf(error)).toMatchObject({
    type: 'TypeError',
    stack: expect.stringContaining('logs.test.ts'),
    cause: { code: 'EPIPE' },
  })
  const reworded = Object.assign(error, { stack: error.stack, message: 'Bad' })
  for (const thrown of [error, reworded, 'secret', { secret: 1 }])
    expect(JSON.stringify(outlineOf(thrown))).not.toContain('secret')
})

test("nor does the failure of an app's alert, its request for a gap or its route", async () => {
  const lines = []
  const logger = pino({}, { write: (line) => lines.push(JSON.parse(line)) })
  const fail = () => Promise.reject(new Error(`http://user:${CARD}@127.0.0.1`))
  const app = versionedApp({ gaps: { alertAfterMs: 1, askEveryMs: 1, ask: fail } }, undefined, {
    onAlert: fail,
  })
  const engine = await start(app, { ...(await anyStore()), logger })
  const server = await createServer(engine, {
    tokens: ['t'],
    logger,
    routes: (api) => void api.get('/own', fail),
  })
  onTestFinished(() => server.close())
  await send(engine, version(2))
  await server.inject({ url: '/v1/own', headers: { authorization: 'Bearer t' } })
  await expect.poll(() => new Set(lines.filter(({ error }) => error).map(({ msg }) => msg)).size).toBe(3)
  expect(JSON.stringify(lines)).not.toContain(CARD)
})

test('nor does an error that a handler leaves unawaited, which ends the server', async () => {
  const server = await serve({ ...(await anyStore()), app: `${ROOT}test/support/fussy-app.mjs` })
  await server
    .post({ specversion: '1.0', ...version(1, 'a', { data: { n: 1, stray: CARD } }) })
    .catch(() => {})
  const { code, stderr } = await server.exited
  expect([code, JSON.parse(stderr)]).toMatchObject([
    1,
    { error: { stack: expect.stringContaining('fussy-app.mjs') } },
  ])
  expect(stderr).not.toContain(CARD)
})
