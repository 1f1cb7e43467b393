import { expect, test } from 'vitest'
import { query } from '../../scripts/postgres.js'
import { note, notesApp, seen, send } from '../support/notes-app.mjs'
import { replay, steer } from '../support/replays.js'
import { describePostgres, embeddedStore, postgresStore, postgresUrl, start } from '../support/stores.js'
import { SUMS, sumsApp, totals } from '../support/sums-app.mjs'

const WAYS = {
  'by its full name': 'update evenkeel_notes__1.sums set total = 0',
  'through its view': 'delete from evenkeel_notes.sums',
  'by another search path':
    "with path as (select set_config('search_path', 'evenkeel_notes__1', true)) select mend() from path",
  'from a deferred trigger': 'insert into later values (1)',
  'by truncating': 'truncate evenkeel_notes__1.sums',
  'by dropping': 'drop table evenkeel_notes__1.sums cascade',
  "in the engine's own": 'delete from evenkeel.inbox',
}

const sql = `${SUMS};
  create function mend() returns void language plpgsql as 'begin update sums set total = 0; end';
  create function wipe() returns trigger language plpgsql as 'begin delete from evenkeel_notes__1.sums; return null; end';
  create table later (n integer);
  create constraint trigger wipe after insert on later initially deferred for each row execute function wipe()`

for (const [mode, newStore] of Object.entries({ embedded: embeddedStore, 'on PostgreSQL': postgresStore })) {
  test.skipIf(newStore === postgresStore && !postgresUrl)(
    `a replay that writes to a live table fails and changes nothing, ${mode}`,
    async () => {
      let statements = []
      async function worth({ data }, { sql }) {
        for (const statement of statements) await sql.query(statement)
        return data.n
      }
      const engine = await start(
        sumsApp({ worth, migrations: [{ number: 1, name: 'sums', olderCode: 'incompatible', sql }] }),
        await newStore(),
      )
      await send(engine, note(5))
      for (const [index, [way, statement]] of Object.entries(WAYS).entries()) {
        statements = [statement]
        expect(await replay(engine, `try-${index}`), way).toMatchObject({
          state: 'failed',
          events: 0,
          error: expect.stringMatching(/wrote to evenkeel\w*\.(sums|inbox)/),
        })
        expect(await totals(engine), way).toEqual({ a: 5 })
      }
      statements = [
        'select * from evenkeel_notes.sums',
        'create temporary table scratch as select 1',
        'drop table scratch',
      ]
      expect(await replay(engine, 'reading')).toMatchObject({ state: 'ready', differences: 0 })
    },
  )
}

describePostgres("a consumer with the user's tables", () => {
  test('rehearses into empty copies of those that it lists, draws from no live sequence, and is never promoted', async () => {
    const store = await postgresStore()
    await query(
      store.database,
      `create table seen (turn serial primary key, key text, n integer); create table "Log" (n integer); insert into seen (key, n) values ('old', 0)`,
    )
    const app = (tables) =>
      notesApp(({ data }, { sql }) => sql`insert into "Log" values (${data.n})`, {
        migrations: undefined,
        tables,
      })
    const engine = await start(app(), store)
    await send(engine, note(1), note(2))
    await expect(replay(engine, 'none')).rejects.toThrow('list them in its option tables')
    const rehearse = async (into, tables) =>
      replay(await start(app(tables), { ...store, replayOnly: true }), into)
    await expect(rehearse('typo', { log: {} })).rejects.toThrow('"log", which is not on the search path')
    expect(await rehearse('part', { seen: {} })).toMatchObject({
      state: 'failed',
      error: expect.stringContaining('wrote to public."Log"'),
    })

    const whole = await rehearse('whole', { seen: { ignore: ['turn'] }, Log: {} })
    expect(await engine.replays.differences(whole)).toMatchObject([
      { table: 'seen', live: { key: 'old', n: '0' }, replay: null },
    ])
    await expect(steer(engine, 'promote', whole)).rejects.toThrow('is a rehearsal')
    expect(await seen(engine)).toEqual([0, 1, 2])
    expect(await query(store.database, 'select last_value::int from seen_turn_seq')).toEqual([
      { last_value: 3 },
    ])

    await query(store.database, `create view report as select * from ${whole.schema}.seen`)
    await expect(steer(engine, 'drop', whole)).rejects.toThrow('on view report')
  })

  test("a migration that writes outside the replay's schema does not get to", async () => {
    const store = await postgresStore()
    await query(store.database, 'create table public.marks (n integer)')
    const migrations = [
      {
        number: 1,
        name: 'sums',
        olderCode: 'incompatible',
        sql: `${SUMS}; insert into public.marks values (1)`,
      },
    ]
    const engine = await start(sumsApp({ migrations }), store)
    await expect(replay(engine, 'again')).rejects.toThrow('wrote to public.marks')
    expect(await query(store.database, 'select n from marks')).toEqual([{ n: 1 }])
    expect(await engine.replays.list()).toEqual([])
  })
})

describePostgres('what lies around a generation', () => {
  test("an extension must lie outside it, and dropping it takes no other table's column or partition", async () => {
    const store = await postgresStore()
    const sql = `create extension if not exists citext schema public; create type mood as enum ('calm'); create domain few as int check (value < 9);
      ${SUMS}; alter table sums add mood mood default 'calm', add name citext, add few few; create table parts (n int) partition by list (n); create view big as select key from sums`
    const engine = await start(
      sumsApp({ migrations: [{ number: 1, name: 'sums', olderCode: 'incompatible', sql }] }),
      store,
    )
    await send(engine, note(1))
    await query(store.database, 'create table month_end as select key, mood from evenkeel_notes.sums')
    await query(store.database, 'create table archive partition of evenkeel_notes__1.parts default')
    await steer(engine, 'promote', await replay(engine, 'next'))
    expect(await send(engine, note(2))).toEqual(['applied'])

    const original = { consumer: 'notes', name: 'original' }
    await expect(steer(engine, 'drop', original)).rejects.toThrow(
      /column mood of table month_end.*table archive/,
    )
    await query(
      store.database,
      'alter table month_end alter mood type text; alter table evenkeel_notes__1.parts detach partition archive',
    )
    await steer(engine, 'drop', original)
    expect(await totals(engine)).toEqual({ a: 3 })

    const migrations = [{ number: 1, name: 'own', olderCode: 'incompatible', sql: 'create extension hstore' }]
    await expect(start(sumsApp({ name: 'other', migrations }), store)).rejects.toThrow('hstore schema public')
  })

  test('a step that the database has lost, as in a failover, is done again', async () => {
    const store = await postgresStore()
    const engine = await start(sumsApp(), store)
    await send(engine, note(1), note(10), note(100))
    const slow = await engine.replays.start('notes', { into: 'slow', rate: 1 })
    await expect.poll(async () => (await engine.replays.get(slow)).events).toBe(1)
    await query(
      store.database,
      `delete from ${slow.schema}.sums; update evenkeel.replays set position = 0, passed = 0, events = 0`,
    )
    expect(await engine.replays.get(slow, { waitMs: 60_000 })).toMatchObject({
      state: 'ready',
      events: 3,
      differences: 0,
    })
  })
})
