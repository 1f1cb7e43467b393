import { startEngine } from 'evenkeel'
import pg from 'pg'
import { afterAll, beforeAll, expect, test } from 'vitest'
import { decide, note, notesApp, notesStream, seen, send } from '../support/notes-app.mjs'
import { describeStores, silent } from '../support/stores.js'

const misdeeds = {
  'throws something that is no error': [() => Promise.reject(null), /^null$/],
  'fails on a socket of its own': [
    () => Promise.reject(Object.assign(new Error('refused'), { code: 'ECONNREFUSED' })),
    /refused/,
  ],
  'swallows an SQL error': [({ sql }) => sql`select 1 / 0`.catch(() => {}), /aborted/],
  'commits by itself': [({ sql }) => sql`/* tidy */ COMMIT`, /engine begins and ends/],
  'commits behind a semicolon': [({ sql }) => sql.query('select 1; commit'), /multiple commands/],
  'rolls back below a comment': [({ sql }) => sql.query('-- undo\r\nrollback'), /engine begins and ends/],
  'rolls back in disguise': [({ sql }) => sql.query('/* /* */ */ rollback'), /ended the transaction/],
  'leaves its writes unawaited': [
    ({ sql }) => void (async () => (await sql`select`) && sql`select 1 / 0`)(),
    /under way/,
  ],
  'leaves a failing statement unawaited': [({ sql }) => void sql`select 1 / 0`, /under way/],
  'recurses too deep': [
    ({ sql }) => sql`select ${'['.repeat(100_000) + ']'.repeat(100_000)}::jsonb`,
    /stack depth/,
  ],
  "passes on another database's outage": [
    () =>
      Promise.reject(Object.assign(new pg.DatabaseError('theirs is down', 0, 'error'), { code: '57P01' })),
    /theirs is down/,
  ],
  'never returns': [() => new Promise(() => {}), /longer than 800 ms/],
  'runs a statement that never ends': [
    ({ sql }) => sql`select count(*) from (select generate_series(1, 1e15)) all_of_them`,
    /longer than 800 ms/,
  ],
  'calls the engine': [(_, engine) => engine.publish([note(9)]), /inside one of its own transactions/],
}

describeStores('A handler leaves no writes, and harms no neighbour,', (newStore) => {
  const broken = new Map()
  let engine = null
  beforeAll(async () => {
    const app = notesApp(({ key }, context) => broken.get(key)?.(context, engine), {
      streams: [notesStream({ partitions: 1 })],
      retry: { attempts: 1 },
      timeoutMs: 800,
    })
    engine = await startEngine(app, { ...(await newStore()), logger: silent })
  })
  afterAll(() => engine.stop())

  test.each(Object.keys(misdeeds))('when it %s', async (key) => {
    const [misdeed, message] = misdeeds[key]
    const neighbour = `beside one that ${key}`
    broken.set(key, misdeed)
    const events = [neighbour, key, neighbour].map((subject, n) => note(n, subject, { source: key }))
    expect(await send(engine, ...events)).toEqual(['applied', 'parked:failed', 'applied'])
    expect(await engine.parked.list()).toMatchObject([{ key, error: expect.stringMatching(message) }])
    expect([await seen(engine, key), await seen(engine, neighbour)]).toEqual([[], [0, 2]])

    broken.delete(key)
    await decide(engine, 'retry', key)
    expect(await seen(engine, key)).toEqual([1])
  })
})
