import { defineApp, defineConsumer, refuse } from 'evenkeel'
import pg from 'pg'
import { expect, test } from 'vitest'
import { note, notes, notesApp, range, seen } from '../support/notes-app.mjs'
import { describeStores, start } from '../support/stores.js'

const stopped = async (engine) =>
  (await engine.status()).alerts.find(({ kind }) => kind === 'partition-stopped')

describeStores('A failing handler', (newStore) => {
  test('stops its partition loudly at that event, and loses nothing once it is mended', async () => {
    let broken = true
    const errors = []
    const logger = { info() {}, warn() {}, error: (fields) => errors.push(fields) }
    const app = notesApp(({ data }) => {
      if (broken && data.n === 37) throw new Error('no such account \0\ud800')
    })
    const engine = await start(app, { ...(await newStore()), logger })
    // Keys a and b are on different partitions.
    await engine.publish([
      ...range(100).map((n) => note(n, 'a')),
      ...range(100, 100).map((n) => note(n, 'b')),
    ])

    await expect
      .poll(() => stopped(engine))
      .toMatchObject({ count: 63, message: expect.stringMatching(/"note-37".*no such account/) })
    await expect.poll(() => seen(engine, 'b')).toEqual(range(100, 100))
    expect(await seen(engine, 'a')).toEqual(range(37))
    expect(await engine.outcome(note(37))).toMatchObject({ status: 'queued' })
    expect(errors[0].failure).toContain('note-37')

    broken = false
    await engine.catchUp()
    expect(await seen(engine, 'a')).toEqual(range(100))
    expect(await engine.status()).toMatchObject({ lag: 0, alerts: [] })
  })

  const misdeeds = {
    'throws something that is no error': [() => Promise.reject(null), /fails: null/],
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
    'never returns': [() => new Promise(() => {}), /longer than 300 ms/],
    'runs a statement that never ends': [
      ({ sql }) => sql`select count(*) from (select generate_series(1, 1e15)) all_of_them`,
      /longer than 300 ms/,
    ],
    'calls the engine': [(_, engine) => engine.publish([note(9)]), /inside one of its own transactions/],
  }
  test.each(Object.keys(misdeeds))('leaves no writes when it %s', async (name) => {
    const [misdeed, message] = misdeeds[name]
    let broken = true
    const app = notesApp((_, context) => broken && misdeed(context, engine), { timeoutMs: 300 })
    const engine = await start(app, await newStore())
    await engine.publish([note(1)])
    await expect.poll(async () => (await stopped(engine))?.message).toMatch(message)
    expect(await seen(engine)).toEqual([])

    broken = false
    await engine.catchUp()
    expect(await seen(engine)).toEqual([1])
  })

  test('cannot write through the sql of a transaction that has ended', async () => {
    const kept = []
    const engine = await start(
      notesApp((_, { sql }) => kept.push(sql)),
      await newStore(),
    )
    await engine.publish([note(1)], { waitMs: 60_000 })
    await expect(kept[0]`insert into seen (n) values (2)`).rejects.toMatchObject({
      code: 'transaction-misused',
    })
    expect(await seen(engine)).toEqual([1])
  })

  test.each([
    ['too many outcomes', () => [undefined, refuse('no'), undefined]],
    ['promises', (events) => events.map(async () => refuse('no'))],
  ])('is what handleBatch counts as when it returns %s', async (_, handleBatch) => {
    const consumer = defineConsumer({
      name: 'notes',
      streams: [notes],
      handleBatch,
    })
    const engine = await start(defineApp({ consumers: [consumer] }), await newStore())
    await engine.publish([note(1), note(2)])
    await expect.poll(async () => (await stopped(engine))?.message).toMatch(/one outcome for each event/)
    expect((await engine.status()).lag).toBe(2)
  })
})
