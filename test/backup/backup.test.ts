import { createWriteStream, readdirSync, readFileSync, statSync } from 'node:fs'
import { dirname } from 'node:path'
import { Readable, Writable } from 'node:stream'
import { setTimeout as sleep } from 'node:timers/promises'
import { gunzipSync, gzipSync } from 'node:zlib'
import { backUp, defineApp, defineConsumer, restore } from 'evenkeel'
import { expect, test } from 'vitest'
import { query } from '../../scripts/postgres.js'
import { fileOf, newFile, restored } from '../support/backups.js'
import {
  caughtUp,
  migrations,
  note,
  notesApp,
  notesStream,
  range,
  seen,
  send,
  version,
} from '../support/notes-app.mjs'
import { evenkeel, flags, serve } from '../support/processes.js'
import { drained, httpReceiver } from '../support/receivers.js'
import { expectCleanAudit, replay, rollBack, steer, traffic } from '../support/replays.js'
import { created, keysFor, orderEvent, request, WAIT } from '../support/retail.js'
import { describePostgres, embeddedStore, postgresStore, scratchFile, start } from '../support/stores.js'
import { sumsApp, totals } from '../support/sums-app.mjs'

const BY = { by: 'test' }

const withSql = (sql, more = {}) =>
  notesApp(undefined, { migrations: [{ number: 1, name: 'all', olderCode: 'incompatible', sql }], ...more })

describePostgres('A backup', () => {
  test.each([
    ['an embedded store to a server', embeddedStore, postgresStore],
    ['a server to an embedded store', postgresStore, embeddedStore],
  ])('moves %s, with its inbox, parked keys, unread events, effects and old tables', async (_, from, to) => {
    const streams = [notesStream({ ordering: 'version' })]
    const store = await from()
    const first = await start(sumsApp({ streams, tell: () => Promise.reject(new Error('down')) }), store)
    await send(first, version(1), version(2), version(4))
    await steer(first, 'promote', await replay(first, 'second'))
    await first.stop()
    const intake = await start(sumsApp({ streams }), { ...store, consume: false })
    await intake.publish([version(1, 'unread', { data: { n: 50 } })])
    await intake.stop()

    const path = newFile()
    await backUp(store, createWriteStream(path))
    const told = []
    const engine = await start(
      sumsApp({ streams, tell: (n) => told.push(n) }),
      await restored(path, await to()),
    )
    await caughtUp(engine)
    expect(await engine.parked.list()).toMatchObject([
      { key: 'a', reason: 'gap', missing: { from: 3, to: 3 } },
    ])
    expect(await send(engine, version(2), version(3))).toEqual(['applied', 'applied'])
    expect(await totals(engine)).toEqual({ a: 10, unread: 50 })

    await engine.effects.retry({ all: true })
    expect((await engine.status()).alerts).toMatchObject([{ kind: 'effects-held' }])
    expect(told).toEqual([])
    expect(await engine.effects.release(BY)).toBe(true)
    await drained(engine)
    expect(told.filter((n) => n < 50)).toEqual([1, 2, 3, 4])
    expect(told).toHaveLength(5)

    expect(await replay(engine, 'third')).toMatchObject({ state: 'ready', differences: 0 })
    expect(await rollBack(engine, 'notes')).toMatchObject({ name: 'original', state: 'live' })
    expect(await totals(engine)).toEqual({ a: 10, unread: 50 })
    await expectCleanAudit(engine)
  })

  test('keeps every value, and works with keys, triggers, seeds, partitions and sequences, whatever the servers set', async () => {
    const app = withSql(`
      create type mood as enum ('calm', 'wild');
      create table seen (turn serial primary key, key text, n integer);
      create table a_child (turn integer references seen, twice integer generated always as (turn * 2) stored);
      create table "Odd ""Name" (
        id bigint generated always as identity, "a b" text, padded char(4), ratio float8, exact numeric, at timestamptz,
        day date, span interval, raw bytea, doc json, tags text[], mood mood, yes boolean
      );
      create table seeded (name text primary key, loose bpchar default 'a  ');
      create table early (name text references seeded deferrable initially deferred);
      insert into early values ('kept');
      create temp table scratch () on commit drop;
      create function inner_one(n integer) returns boolean language plpgsql immutable as $$ begin return n > 0; end $$;
      create function outer_one(n integer) returns boolean language plpgsql immutable as $$ begin return inner_one(n); end $$;
      alter table seen add check (outer_one(n));
      create table ruled (turn integer);
      create rule copy_turn as on insert to a_child do also insert into ruled values (new.turn);
      create materialized view counted as select count(*) from seen;
      create sequence unused;
      create table lax as select -1 as n;
      alter table lax add check (n > 0) not valid;
      insert into seeded values ('kept'), ('deleted');
      create table parts (n integer primary key) partition by list (n);
      create table parts_rest partition of parts default;
      create function copy_on() returns trigger language plpgsql as
        $$ begin insert into a_child values (new.turn); insert into parts values (new.n); return null; end $$;
      create trigger copy_on after insert on seen for each row execute function copy_on();
      create function refuse_all() returns trigger language plpgsql as
        $$ begin if new.n = 1 and exists (select from seeded where name = 'closed') then raise 'closed'; end if; return new; end $$;
      create trigger refuse_all before insert on parts for each row execute function refuse_all()`)
    const [from, to] = [await postgresStore(), await postgresStore()]
    const set = ({ database }, setting) =>
      query(database, `alter database ${new URL(database).pathname.slice(1)} set ${setting}`)
    for (const setting of [
      "datestyle = 'SQL, DMY'",
      'extra_float_digits = -3',
      'intervalstyle = sql_standard',
    ])
      await set(from, setting)
    const first = await start(app, from)
    await send(first, note(1), note(2))
    await replay(first, 'second')
    await query(
      from.database,
      `set search_path = evenkeel_notes__1; refresh materialized view counted; select setval('unused', 40, false);
       delete from seeded where name = 'deleted'; insert into seeded values ('closed');
       insert into "Odd ""Name" values (default, E'[line\\n\\u2028"\\\\ 🫖', 'a', 0.1::float8 + 0.2, 9007199254740993.10,
         '2026-03-04 01:02:03.456789Z', '2026-03-04', '-1 day -2 hours', '\\x00ff', '{"a": 1,  "a": "\\u0000"}', '{NULL,"NULL",""}', 'wild', true);
       insert into "Odd ""Name" default values`,
    )
    const engine = await start(app, await restored(await fileOf(first), to))

    const contents = (one) =>
      one.read(app.consumers[0], async (sql) => {
        await sql`select set_config('datestyle', 'ISO', true), set_config('extra_float_digits', '3', true),
                         set_config('intervalstyle', 'postgres', true)`
        const tables = ['seen', 'a_child', '"Odd ""Name"', 'seeded', 'parts', 'ruled', 'counted', 'lax']
        return sql.query(tables.map((table) => `select t::text from ${table} t`).join(' union all '))
      })
    expect(await contents(engine)).toEqual(await contents(first))
    expect(JSON.stringify(await contents(engine))).toContain('0.30000000000000004')
    expect(await query(to.database, "select nextval('evenkeel_notes__1.unused')::int")).toEqual([
      { nextval: 40 },
    ])
    await send(engine, note(3))
    expect(await query(to.database, 'table evenkeel_notes.a_child')).toContainEqual({ turn: 3, twice: 6 })
    await expect(query(to.database, 'insert into evenkeel_notes__1.a_child values (99)')).rejects.toThrow(
      /foreign key/,
    )
  })

  test('that is taken under traffic is of one moment', async () => {
    const first = await start(notesApp(), await postgresStore())
    const sending = traffic((round) => first.publish(range(20, round * 20).map((n) => note(n, `k${n % 7}`))))
    await sending.more(20)
    const path = await fileOf(first)
    const rounds = await sending.stop()

    const engine = await start(notesApp(), await restored(path, await postgresStore()))
    await caughtUp(engine)
    const numbers = (await seen(engine)).sort((a, b) => a - b)
    expect(numbers).toEqual(range(numbers.length))
    expect(numbers.length).toBeGreaterThan(400)
    expect(numbers.length).toBeLessThan(rounds * 20)
    await expectCleanAudit(engine)
  })

  test('leaves nothing out unasked', async () => {
    const store = await postgresStore()
    const nowhere = () => new Writable({ write: (_, __, done) => done() })
    await expect(backUp(store, nowhere())).rejects.toThrow('holds no store')
    await query(store.database, 'create table seen (turn serial, key text, n integer)')
    const app = notesApp(undefined, { migrations: undefined, tables: { seen: {} } })
    const engine = await start(app, store)
    await replay(engine, 'rehearsal')
    await expect(fileOf(engine)).rejects.toThrow(/public\.seen.*--skip-other-tables/)
    const copy = await start(
      app,
      await restored(await fileOf(engine, { skipOtherTables: true }), await postgresStore()),
    )
    expect(await copy.replays.list()).toEqual([])

    const own = await postgresStore()
    const skipping = () => backUp(own, nowhere(), { skipOtherTables: true })
    const migrate = async (...later) => {
      const more = later.map((sql, index) => ({
        number: index + 2,
        name: 'later',
        olderCode: 'compatible',
        sql,
      }))
      await (await start(notesApp(undefined, { migrations: [...migrations, ...more] }), own)).stop()
    }
    await migrate()
    const byHand =
      'alter table seen add if not exists by_hand text, alter n type bigint; create sequence if not exists numbers'
    await query(own.database, `drop view evenkeel_notes.seen; set search_path = evenkeel_notes__1; ${byHand}`)
    await migrate('select')
    await expect(skipping()).rejects.toThrow(
      /No migration made.*numbers, seen\.n bigint, seen\.by_hand text\./,
    )
    await migrate('select', byHand)
    await skipping()

    await query(
      own.database,
      'create table users (id text primary key); alter table evenkeel_notes__1.seen add foreign key (key) references users',
    )
    await expect(skipping()).rejects.toThrow('has a foreign key to users')
  })

  test('is refused to a role that cannot read the sequences', async () => {
    const store = await postgresStore()
    await start(notesApp(), store)
    const url = new URL(store.database)
    url.username = `reader_${url.pathname.slice(1)}`
    await query(
      store.database,
      `create role ${url.username} login password '${url.password}';
       grant usage on schema evenkeel, evenkeel_notes__1 to ${url.username};
       grant select on all tables in schema evenkeel, evenkeel_notes__1 to ${url.username}`,
    )
    await expect(backUp({ database: url.href }, createWriteStream(newFile()))).rejects.toThrow(
      /permission denied for sequence/,
    )
  })

  test("is restored although a migration reads a later consumer's view", async () => {
    const store = await postgresStore()
    const [first] = notesApp().consumers
    const later = defineConsumer({ ...first, name: 'later' })
    await (await start(defineApp({ consumers: [first, later] }), store)).stop()
    const reading = {
      number: 2,
      name: 'copy',
      olderCode: 'compatible',
      sql: 'create table copy as table evenkeel_later.seen',
    }
    const app = defineApp({
      consumers: [defineConsumer({ ...first, migrations: [...migrations, reading] }), later],
    })
    const { database } = await restored(await fileOf(await start(app, store)), await postgresStore())
    expect(await query(database, 'table evenkeel_notes.copy')).toEqual([])
  })

  test('lets no deadline pass before the events that met it have been sent again', async () => {
    const streams = [notesStream({ ordering: 'version', gaps: { skipAfterMs: 1 } })]
    const remind = ({ data: { n } }, { publish }) => {
      const reminder = { type: 'Noted', subject: `reminder-${n}`, aggregateversion: 1, data: { n: 100 + n } }
      if (n === 1 || n === 50) publish(`remind ${n}`, reminder, n === 1 ? { at: new Date(0) } : {})
    }
    const store = await postgresStore()
    const first = await start(notesApp(remind, { streams }), { ...store, consume: false })
    await first.publish([version(1), version(3), version(2, 'never')])

    const engine = await start(
      notesApp(remind, { streams }),
      await restored(await fileOf(first), await postgresStore()),
    )
    await expect.poll(() => engine.parked.list()).toMatchObject([{ reason: 'gap' }, { reason: 'gap' }])
    await send(engine, version(1, 'b', { data: { n: 50 } }))
    await caughtUp(engine)
    // Longer than the policy takes to look.
    await sleep(1200)
    expect(await send(engine, version(2))).toEqual(['applied'])
    expect(await seen(engine)).toEqual([1, 50, 150, 2, 3])

    await engine.effects.release(BY)
    await expect.poll(() => seen(engine, 'never')).toEqual([2])
    await expect.poll(() => seen(engine, 'reminder-1')).toEqual([101])
  })

  test('that is damaged, cut short, of a later release or no backup at all restores nothing', async () => {
    const first = await start(notesApp(), await postgresStore())
    await send(first, note(1))
    const whole = readFileSync(await fileOf(first))
    const text = gunzipSync(whole).toString()
    const store = await postgresStore()
    for (const [bytes, message] of [
      [whole.subarray(0, -5), /not a whole backup.*unexpected end/],
      [Buffer.from(whole).fill(~whole.at(-6), whole.length - 6, whole.length - 5), /incorrect data check/],
      [gzipSync(text.replace(/^\["1","a","1"\]\n/m, '')), /lacks rows/],
      [gzipSync(text.slice(0, text.lastIndexOf('{"rows"'))), /lacks rows, or its end/],
      [gzipSync(text.replace('"format":1', '"format":2')), /format 2.*later one/],
      [
        gzipSync(
          text.replace('"compatible":false}]', '"compatible":false},{"number":2,"compatible":false}]'),
        ),
        /newer release/,
      ],
      [gzipSync('sku,quantity\n'), /not a file that "evenkeel backup" wrote/],
      [Buffer.from(text), /not a whole backup in gzip/],
      [Buffer.alloc(0), /backup/],
    ])
      await expect(restore(store, Readable.from([bytes]))).rejects.toThrow(message)
    expect(await query(store.database, "select from pg_namespace where nspname like 'evenkeel%'")).toEqual([])

    await restore(store, Readable.from([whole]))
    await expect(restore(store, Readable.from([whole]))).rejects.toThrow('There is a store here already')
  })

  test('is taken from a running server by the commands, and its webhooks wait to be released', {
    tags: 'slow',
  }, async () => {
    const [embedded, database] = [await embeddedStore(), await postgresStore()]
    const down = await httpReceiver(() => 503)
    const first = await serve({ ...embedded, webhook: down.url })
    await first.post([request('TEA', 5), created('A-1')], WAIT)
    const [reader] = await keysFor(first)
    expect((await reader.call('/v1/backup')).status).toBe(403)

    const path = newFile()
    expect(await evenkeel(['backup', path, ...flags(embedded)])).toMatchObject({
      code: 0,
      stdout: expect.stringMatching(/holds \d+ rows/),
    })
    expect(statSync(path).mode & 0o777).toBe(0o600)
    expect((await evenkeel(['backup', path, ...flags(embedded)])).stderr).toContain('exists already')
    expect(readdirSync(dirname(path))).toEqual(['backup.gz'])
    const wrong = await evenkeel(['restore', scratchFile('sku,quantity\n'), ...flags(database)])
    expect(wrong).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(/^error: This is not a whole backup.*\n$/),
    })
    expect((await evenkeel(['restore', path, ...flags(database)])).stdout).toContain('Effects are held')

    const up = await httpReceiver()
    const second = await serve({ ...database, webhook: up.url })
    await second.call('/v1/effects/retry', { method: 'POST', body: '{"all": true}' })
    // The order's lines travel as effects too, and so show that the dispatcher has been round.
    await second.post([created('A-2'), orderEvent('A-1', 2, 'Fulfilled')], WAIT)
    await second.call('/v1/status', { headers: WAIT })
    expect((await second.call('/v1/stock')).body.items).toMatchObject([{ onHand: '3.5', reserved: '1.5' }])
    expect(up.calls).toEqual([])

    expect((await evenkeel(['effects', 'release', ...flags(database)])).stdout).toBe(
      'Effects are released.\n',
    )
    await drained(second)
    const ofFirst = up.calls.filter(({ body }) => body.data.id === 'A-1')
    expect(ofFirst.map(({ body }) => body.type)).toEqual(['order.created', 'order.fulfilled'])
    expect(ofFirst[0].id).toBe(down.calls[0].id)

    await query(database.database, 'create table mine ()')
    const env = { EVENKEEL_TOKEN: 'test-token' }
    const refused = await evenkeel(['backup', newFile(), '--url', second.url], { env })
    expect(refused).toMatchObject({ code: 1, stderr: expect.stringContaining('public.mine') })
  })
})
