import { createServer } from 'evenkeel/server'
import { pino } from 'pino'
import { expect, onTestFinished, test } from 'vitest'
import { z } from 'zod'
import { outlineOf } from '#dist/engine/logger'
import { note, notesApp, notesStream, ONCE, send } from '../support/notes-app.mjs'
import { appendRaw } from '../support/raw-log.js'
import { replay } from '../support/replays.js'
import { embeddedStore, start } from '../support/stores.js'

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
  expect(JSON.stringify(lines)).not.toMatch(/4111|the-token/)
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
