import pg from 'pg'
import { expect, onTestFinished, test } from 'vitest'
import { describeReplay } from '#dist/cli/commands/replay-text'
import { query } from '../../scripts/postgres.js'
import { caughtUp, note, notesStream, range, send, sorted, version } from '../support/notes-app.mjs'
import { drained } from '../support/receivers.js'
import { expectCleanAudit, replay, rollBack, steer, traffic } from '../support/replays.js'
import { describePostgres, describeStores, postgresStore, start } from '../support/stores.js'
import { SUMS, sumsApp, sumsMigrations, totals } from '../support/sums-app.mjs'

describePostgres('new code beside the old', () => {
  test('replays without migrating the live tables; whichever code does not fit the promoted ones halts', async () => {
    const store = await postgresStore()
    const second = {
      number: 2,
      name: 'more',
      olderCode: 'incompatible',
      sql: 'alter table sums add more integer',
    }
    const newApp = sumsApp({ migrations: [...sumsMigrations, second], worth: ({ data }) => 2 * data.n })
    const old = await start(sumsApp(), store)
    await send(old, note(1), note(0, 'b'))

    const beside = await start(newApp, { ...store, replayOnly: true })
    const next = await replay(beside, 'next')
    expect(next).toMatchObject({
      differences: 1,
      comparison: { notes: ['Column sums.more is only in the replay.'] },
    })
    await expect(beside.publish([note(9)])).rejects.toMatchObject({ code: 'no-intake' })
    expect(await steer(old, 'promote', next)).toMatchObject({
      state: 'failed',
      error: expect.stringContaining('Use the code that made them'),
    })
    expect(await steer(old, 'cancel', next)).toMatchObject({ state: 'ready' })
    expect(await send(old, note(2))).toEqual(['applied'])

    await steer(beside, 'promote', next)
    await old.publish([note(3)])
    expect(await old.halted).toMatchObject({ code: 'store-too-new' })
    const deployed = await start(newApp, store)
    await caughtUp(deployed)
    expect(await totals(deployed)).toEqual({ a: 12, b: 0 })

    await rollBack(await start(sumsApp(), { ...store, replayOnly: true }), 'notes')
    await deployed.publish([note(4)])
    expect(await deployed.halted).toMatchObject({ code: 'migration-needed' })
    const back = await start(sumsApp(), store)
    await caughtUp(back)
    expect(await totals(back)).toEqual({ a: 10, b: 0 })
  })

  test.each([
    ['catch-up', 'ready'],
    ['promote', 'live'],
  ])(
    'keeps its replay when the old is asked for another rate, and the report says if the old has run its %s',
    async (action, state) => {
      const store = await postgresStore()
      const old = await start(sumsApp(), store)
      await send(old, ...range(40, 1).map((n) => note(n, `k${n}`)))
      const beside = await start(sumsApp({ worth: () => 0 }), { ...store, replayOnly: true })
      const next = await beside.replays.start('notes', { into: 'next', rate: 2 })
      expect(await steer(old, 'resume', next, { rate: null })).toMatchObject({
        differences: 40,
        comparison: { notes: [] },
        mixed: false,
      })
      await send(old, note(41, 'k41'))
      expect(await steer(old, action, next)).toMatchObject({ state, differences: 40, mixed: true })
      expect(describeReplay(await old.replays.get(next), [])).toContain('changed hands')
    },
  )

  test("a promotion waits for an outside reader without holding up events, and keeps the views' grants", async () => {
    const store = await postgresStore()
    const sql = `create type mood as enum ('calm'); ${SUMS}; alter table sums add mood mood`
    const engine = await start(sumsApp({ migrations: [{ ...sumsMigrations[0], sql }] }), store)
    await send(engine, note(1))
    const fix = await replay(engine, 'fix')
    await query(store.database, 'grant select on evenkeel_notes.sums to pg_monitor')
    const report = new pg.Client(store.database)
    await report.connect()
    onTestFinished(() => report.end())
    await report.query('begin; select * from evenkeel_notes.sums')

    await engine.replays.decide('promote', { consumer: 'notes', name: 'fix', by: 'test' })
    await expect
      .poll(() => engine.replays.get(fix))
      .toMatchObject({ state: 'running', error: expect.stringContaining('waits for a long query') })
    expect(await send(engine, note(2))).toEqual(['applied'])
    await report.query('commit')
    expect(await engine.replays.get(fix, { waitMs: 60_000 })).toMatchObject({
      state: 'live',
      events: 2,
      error: null,
    })
    expect(
      await query(
        store.database,
        "select has_table_privilege('pg_monitor', 'evenkeel_notes.sums', 'select') as may",
      ),
    ).toEqual([{ may: true }])
  })
})

describePostgres('a consumer that has run without tables of its own', () => {
  test('is left as it is by code that has some, and its unenforced history is not handed on', async () => {
    const store = await postgresStore()
    const observer = await start(
      sumsApp({ mode: 'observe', handle: undefined, migrations: undefined }),
      store,
    )
    await send(observer, note(5), note(5))

    const beside = await start(sumsApp(), { ...store, replayOnly: true })
    const trial = await replay(beside, 'trial')
    expect(trial.comparison.notes).toEqual([
      'Table sums is only in the replay.',
      expect.stringMatching(/^Repeats.*: 1\.$/),
    ])
    await expect(steer(beside, 'promote', trial)).rejects.toThrow('is a rehearsal')
    expect(await send(observer, note(6))).toEqual(['applied'])
    await expectCleanAudit(observer)
    const heir = await start(sumsApp({ name: 'heir' }), { ...store, replayOnly: true })
    await expect(replay(heir, 'first', { from: 'notes' })).rejects.toThrow('while it did not enforce: 1')
  })
})

describeStores('a new consumer', (newStore) => {
  test("is given an existing one's history, inbox and parked keys, and goes on from there without old effects", async () => {
    const store = await newStore()
    const streams = [notesStream({ ordering: 'version' })]
    const told = []
    const heirApp = sumsApp({
      name: 'heir',
      streams,
      tell: (n) => told.push(n),
      worth: ({ data }) => 10 * data.n,
    })
    const old = await start(sumsApp({ streams, tell: null }), store)
    await send(old, version(1), version(2), version(2, 'b'))
    // An embedded store has room for one process.
    const live =
      store.database &&
      traffic((count) => old.publish([version(count + 1, 'busy', { data: { n: 100 + count } })]))
    if (!live) await old.stop()

    const setUp = await start(heirApp, { ...store, replayOnly: true })
    await expect(replay(setUp, 'first', { from: 'nobody' })).rejects.toThrow(
      'no other consumer named "nobody"',
    )
    const first = await replay(setUp, 'first', { from: 'notes' })
    expect(await steer(setUp, 'promote', first)).toMatchObject({ state: 'live', error: null })
    const inherited = (await setUp.status()).consumers[0].applied - 2
    await expect(replay(setUp, 'second', { from: 'notes' })).rejects.toThrow('has already read events')
    await setUp.stop()
    await live?.more(5)
    const busy = range(live ? await live.stop() : 0, 100)
    await old.stop()

    const heir = await start(heirApp, store)
    expect(await send(heir, version(2), version(3), version(1, 'b'))).toEqual([
      'applied',
      'applied',
      'applied',
    ])
    await drained(heir)
    expect(await totals(heir)).toEqual({
      a: 60,
      b: 30,
      ...(live && { busy: 10 * busy.reduce((sum, n) => sum + n) }),
    })
    expect(sorted(told)).toEqual([1, 2, 3, ...busy.slice(inherited)])
    expect(await replay(heir, 'check')).toMatchObject({ differences: 0, events: 5 + busy.length })
    await expectCleanAudit(heir)
  })
})
