import { defineApp, defineConsumer, defineStream } from 'evenkeel'
import pg from 'pg'
import { expect, onTestFinished, test } from 'vitest'
import { z } from 'zod'
import { caughtUp, note, notesApp, notesStream, range, seen, versionedApp } from '../support/notes-app.mjs'
import {
  describeKafka,
  describePostgres,
  describeStores,
  kafkaStore,
  postgresStore,
  start,
} from '../support/stores.js'

const echoes = defineStream({
  name: 'echoes',
  ordering: 'version',
  events: { Echoed: z.object({ left: z.int() }) },
})

describeStores('a further event', (newStore) => {
  test("gets its business key as id and its key's next version, and counts as lag to the end of its chain", async () => {
    const heard = []
    const first = notesApp(({ data }, { publish }) =>
      publish(`echo-${data.n % 5}`, { type: 'Echoed', subject: 'cave', data: { left: 2 } }),
    )
    const second = defineConsumer({
      name: 'listener',
      streams: [echoes],
      handle({ id, source, version, data: { left } }, { publish }) {
        heard.push({ id, source, version })
        if (left > 0) publish(`${id}.`, { type: 'Echoed', subject: 'cave', data: { left: left - 1 } })
      },
    })
    const engine = await start(defineApp({ consumers: [...first.consumers, second] }), await newStore())
    await engine.publish(range(10).map((n) => note(n, `k${n}`)))
    await caughtUp(engine)
    expect(heard.map(({ version }) => version)).toEqual(range(15, 1))
    expect(heard).toContainEqual(expect.objectContaining({ id: 'echo-3', source: '/consumers/notes/echoes' }))
    expect(await engine.status()).toMatchObject({
      lag: 0,
      parked: 0,
      effects: [{ name: 'publish:echoes', delivered: 15 }],
    })
  })
})

function poolOn({ database }) {
  const pool = new pg.Pool({ connectionString: database })
  onTestFinished(() => pool.end())
  return pool
}

const produced = (n, more = {}) => ({ source: '/shop', type: 'Noted', subject: 'a', data: { n }, ...more })

describePostgres('a producer', () => {
  test('publishes with its own transaction, and a rollback uses up no version', async () => {
    const store = await postgresStore()
    const engine = await start(versionedApp(), { ...store, consume: false })
    const pool = poolOn(store)
    const order = []
    await Promise.all(
      range(30).map(async (n) => {
        const client = await pool.connect()
        await client.query('begin')
        const [{ version }] = await engine.publishWithin(client, [produced(n)])
        if (n % 3 > 0) order[version - 1] = n
        await client.query(n % 3 > 0 ? 'commit' : 'rollback')
        client.release()
      }),
    )
    expect(await engine.effects.cancel({ all: true, by: 'operator' })).toBe(0)
    expect((await engine.status()).lag).toBe(20)

    const twice = [
      produced(100, { id: 'x' }),
      produced(101, { id: 'x' }),
      produced(102),
      produced(103, { aggregateepoch: 1 }),
    ]
    expect(await engine.publishWithin(pool, twice)).toMatchObject([
      { id: 'x', queued: true, version: 21 },
      { id: 'x', queued: false, version: undefined },
      { queued: true, version: 22 },
      { queued: true, version: 1 },
    ])
    await expect(engine.publishWithin(pool, [produced(1), produced('two')])).rejects.toThrow(
      /Event 1 .*data\.n/,
    )
    await engine.consume()
    await caughtUp(engine)
    expect(await seen(engine)).toEqual([...order, 100, 102, 103])
  })
})

describePostgres('in a rolling upgrade', () => {
  test('older code publishes an event of a type that only the newer knows', async () => {
    const store = await postgresStore()
    const newer = await start(defineApp({ streams: [notesStream({ events: { Newer: z.object({}) } })] }), {
      ...store,
      consume: false,
    })
    const older = await start(notesApp(undefined, { ignore: ['Newer'] }), store)
    await newer.publishWithin(poolOn(store), [produced(1, { type: 'Newer', id: 'x' })])
    await caughtUp(older)
    expect(await older.outcome({ source: '/shop', id: 'x' })).toMatchObject({ status: 'applied' })
  })
})

describeKafka('a producer without consumers', () => {
  test('reaches a consumer that has another database', async () => {
    const store = await kafkaStore()
    const producer = await start(defineApp({ streams: [notesStream({ ordering: 'version' })] }), store)
    const consumer = await start(versionedApp(), { ...store, ...(await postgresStore()) })
    await producer.publishWithin(poolOn(store), [produced(1), produced(2)])
    await caughtUp(producer)
    await caughtUp(consumer)
    expect(await seen(consumer)).toEqual([1, 2])
  })
})
