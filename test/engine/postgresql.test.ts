// What only a server brings: other processes, other transactions, and outages.

import { defineApp, defineConsumer, startEngine } from 'evenkeel'
import pg from 'pg'
import { expect, onTestFinished, test } from 'vitest'
import { createPool } from '#dist/engine/database/pool'
import { createDatabase, query, startPostgres } from '../../scripts/postgres.js'
import { caughtUp, note, notes, notesApp, range, seen, sorted } from '../support/notes-app.mjs'
import { notesWorker } from '../support/processes.js'
import { describePostgres, gate, postgresStore, postgresUrl, start } from '../support/stores.js'

const WAIT = { waitMs: 60_000 }
const spread = (count, from) => range(count, from).map((n) => note(n, `key-${n % 20}`))
const workers = async (engine) => (await engine.status()).consumers[0].workers

async function connect(url) {
  const client = new pg.Client(url)
  await client.connect()
  onTestFinished(() => client.end())
  return client
}

async function waitingForLocks(url) {
  const rows = await query(
    url,
    `select from pg_stat_activity where datname = current_database() and wait_event_type = 'Lock'`,
  )
  return rows.length
}

describePostgres('Several processes', () => {
  test('share the partitions, and a wait is answered whichever of them applies the event', async () => {
    const store = await postgresStore()
    const handled = [0, 0]
    const engines = await Promise.all(
      [0, 1].map((index) =>
        start(
          notesApp(() => handled[index]++),
          store,
        ),
      ),
    )
    const intake = await start(notesApp(), { ...store, consume: false })
    let sent = 0
    await expect
      .poll(async () => {
        handled.fill(0)
        const results = await intake.publish(spread(20, sent), WAIT)
        sent += 20
        expect(results.every(({ status }) => status === 'applied')).toBe(true)
        return handled[0] > 0 && handled[1] > 0 && handled[0] + handled[1]
      })
      .toBe(20)

    await engines[0].stop()
    await intake.publish(spread(20, sent), WAIT)
    expect(sorted(await seen(intake))).toEqual(range(sent + 20))
    expect(await workers(intake)).toBe(1)
  })

  test.each(['SIGKILL', 'SIGSTOP'])(
    'take over from one that gets %s in the middle of a batch',
    async (signal) => {
      const store = { ...(await postgresStore()), leaseMs: 1000 }
      const engine = await start(notesApp(), { ...store, consume: false })
      await engine.publish(spread(400))
      const worker = notesWorker({ ...store, hangAt: 200 })
      await worker.printed(/hanging/)
      worker.child.kill(signal)

      await engine.consume()
      expect(await engine.catchUp({ waitMs: 25_000 })).toBe(true)
      if (signal === 'SIGSTOP') {
        // It wakes inside its old batch, which must not commit, and then joins again.
        worker.child.kill('SIGCONT')
        worker.child.kill('SIGUSR2')
        await expect.poll(() => workers(engine)).toBe(2)
      }
      await engine.publish(spread(100, 400), WAIT)
      for (const key of range(20))
        expect(await seen(engine, `key-${key}`)).toEqual(range(500).filter((n) => n % 20 === key))
    },
  )

  test('that read the same records apply them once', async () => {
    const store = await postgresStore()
    const [inside, release] = [gate(), gate()]
    let calls = 0
    const app = notesApp(() => ++calls === 1 && (inside.open() ?? release.opened))
    const first = await start(app, store)
    await first.publish([note(1)])
    await inside.opened

    // With its lease gone, the first is still at work when the second comes to own every partition.
    await query(store.database, 'delete from evenkeel.members')
    const second = await start(app, store)
    await expect
      .poll(
        async () =>
          (await query(store.database, `delete from evenkeel.members`)) && waitingForLocks(store.database),
      )
      .toBe(1)
    release.open()
    await caughtUp(second)
    await Promise.all([first.stop(), second.stop()])

    expect(calls).toBe(1)
    expect(await query(store.database, 'select applied::int, repeats::int from evenkeel.consumers')).toEqual([
      { applied: 1, repeats: 0 },
    ])
  })

  test('that race on one identity under two keys apply one and keep the other', async () => {
    const store = await postgresStore()
    const [inside, release] = [gate(), gate()]
    const engine = await start(
      notesApp(() => inside.open() ?? release.opened),
      store,
    )
    await engine.publish([note(1, 'a')])
    await inside.opened
    // Keys a and d are on partitions of different lanes.
    const second = engine.publish([note(1, 'd')], WAIT)
    await expect.poll(() => waitingForLocks(store.database)).toBe(1)
    release.open()

    expect(await second).toMatchObject([{ status: 'conflict' }])
    expect(await seen(engine)).toEqual([1])
  })
})

describePostgres('The log', () => {
  test('is read whole when an append commits late, another rolls back, and a stranger stays open', async () => {
    const store = await postgresStore()
    const [reader, slow, doomed] = await Promise.all(
      [true, false, false].map((consume) => start(notesApp(), { ...store, consume })),
    )
    const stranger = await connect(store.database)
    await stranger.query('begin; select pg_current_xact_id(); select pg_advisory_xact_lock(7)')
    // Holds key a's append open after it has taken its offsets, and fails key b's at that same point.
    await query(
      store.database,
      `create function meddle() returns trigger language plpgsql as $$ begin
         if new.partition = 3 and new.end_offset = 1 then perform pg_advisory_xact_lock(7); end if;
         if new.partition = 1 and new.record_count = 2 then raise 'rolled back'; end if;
         return new;
       end $$;
       create trigger meddle after insert on evenkeel.log_chunks for each row execute function meddle()`,
    )
    const early = slow.publish([note(1, 'a')])
    await expect.poll(() => waitingForLocks(store.database)).toBe(1)
    await expect(doomed.publish([note(2, 'b'), note(3, 'b')])).rejects.toThrow('rolled back')
    expect(await reader.publish([note(4, 'b')], WAIT)).toMatchObject([{ status: 'applied' }])

    const behindEarly = reader.publish([note(5, 'a')])
    await expect.poll(() => waitingForLocks(store.database)).toBe(2)
    await stranger.query('commit; begin; select pg_current_xact_id()')
    await Promise.all([early, behindEarly])
    await caughtUp(reader)
    expect(await seen(reader)).toEqual([4, 1, 5])
  })
})

describePostgres('An outage', () => {
  test('that ends a connection just as it opens does not end the process', async () => {
    const { database } = await postgresStore()
    const pool = createPool({ connectionString: database })
    onTestFinished(() => pool.end())
    const client = await pool.connect()
    expect(() => client.emit('error', new Error('terminating connection'))).not.toThrow()
    client.release(true)
  })

  test('that large batches bring about is got past with smaller ones', async () => {
    const handleBatch = async (events, { sql }) => {
      if (events.length > 10) await sql`select pg_terminate_backend(pg_backend_pid())`
      await sql`insert into seen (n) select unnest(${events.map(({ data }) => data.n)}::int[])`
    }
    const engine = await start(notesApp(undefined, { handle: undefined, handleBatch }), await postgresStore())
    await engine.publish(
      range(60).map((n) => note(n)),
      WAIT,
    )
    expect(await seen(engine)).toEqual(range(60))
  })

  test.each(['SIGINT', 'SIGQUIT'])('by %s fails no event, and work resumes unaided', async (signal) => {
    const postgres = await startPostgres()
    onTestFinished(() => postgres.remove())
    const [inside, release] = [gate(), gate()]
    const errors = []
    const logger = { info() {}, warn() {}, error: (_, message) => errors.push(message) }
    const engine = await start(
      notesApp(({ data }) => data.n === 150 && (inside.open() ?? release.opened)),
      { database: postgres.url, logger },
    )
    await engine.publish(range(300).map((n) => note(n)))
    await inside.opened

    await postgres.stop(signal)
    release.open()
    await expect(engine.publish([note(999)])).rejects.toMatchObject({ code: 'database-unavailable' })
    await expect(engine.ping()).rejects.toMatchObject({ code: 'database-unavailable' })
    await expect.poll(() => errors.length).toBeGreaterThan(0)
    await postgres.start()

    await expect.poll(() => engine.status().catch(() => {})).toMatchObject({ lag: 0, alerts: [] })
    expect(await seen(engine)).toEqual(range(300))
    expect(errors).toContain('The consumer is waiting to resume')
    expect(errors.filter((message) => !message.endsWith('is waiting to resume'))).toEqual([])
  })
})

describePostgres("The server's defaults", () => {
  test("cannot weaken a commit, nor hide a user's table behind one of the engine's", async () => {
    const { database } = await postgresStore()
    await query(
      database,
      `create table public.inbox (settings text);
       alter database ${new URL(database).pathname.slice(1)} set synchronous_commit = off;
       alter database ${new URL(database).pathname.slice(1)} set default_transaction_isolation = serializable;
       alter database ${new URL(database).pathname.slice(1)} set search_path = evenkeel, public`,
    )
    const handle = async (_, { sql }) => {
      await sql`insert into inbox values (current_setting('synchronous_commit') || ', ' || current_setting('transaction_isolation'))`
    }
    const engine = await start(
      defineApp({ consumers: [defineConsumer({ name: 'plain', streams: [notes], handle })] }),
      { database },
    )
    await engine.publish([note(1)], WAIT)
    expect(await query(database, 'select * from public.inbox')).toEqual([{ settings: 'on, read committed' }])
  })

  test('are refused where the encoding could not hold every key', async () => {
    const database = await createDatabase(postgresUrl, `encoding 'LATIN1' template template0`)
    await expect(startEngine(notesApp(), { database })).rejects.toThrow(/encoding LATIN1.*UTF8/)
  })
})
