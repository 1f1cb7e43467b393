import { defineApp } from 'evenkeel'
import pg from 'pg'
import { expect, onTestFinished, test } from 'vitest'
import { retailApp } from '#dist/retail/app'
import { query } from '../../scripts/postgres.js'
import { fileOf, restored } from '../support/backups.js'
import { caughtUp, decide, note, notesApp, notesStream, seen, send, version } from '../support/notes-app.mjs'
import { drained } from '../support/receivers.js'
import { expectCleanAudit } from '../support/replays.js'
import { orderEvent, orderOf, request } from '../support/retail.js'
import { describeKafka, kafkaStore, postgresStore, start } from '../support/stores.js'

const BY = { by: 'test' }

/** A new database from the backup, on the store's own topics. */
async function restoredBeside({ kafka }, path) {
  return { ...(await restored(path, await postgresStore())), kafka }
}

describeKafka('A store on Kafka that is restored', () => {
  test('reads the rest again, and publishes nothing to the topics until it is released', async () => {
    const app = notesApp(({ data }, { publish }) => {
      if (data.n < 100)
        publish(`echo-${data.n}`, { type: 'Noted', subject: 'echo', data: { n: data.n + 100 } })
    })
    const store = await kafkaStore()
    const first = await start(app, store)
    await send(first, note(1))
    await drained(first)
    const path = await fileOf(first)
    await send(first, note(2))
    await drained(first)
    await first.stop()

    const engine = await start(app, await restoredBeside(store, path))
    await send(engine, note(3))
    await expect.poll(async () => (await seen(engine)).sort((a, b) => a - b)).toEqual([1, 2, 3, 101, 102])
    expect(await engine.catchUp({ waitMs: 1000 })).toBe(false)
    await engine.effects.release(BY)
    await drained(engine)
    expect(await seen(engine, 'echo')).toEqual([101, 102, 103])
  })

  test("ends its orders as before, although it reads stock's answers before it can create them", async () => {
    const stateOf = async ({ database }) => ({
      orders: await query(database, 'select id, stock from evenkeel_orders.orders order by 1'),
      levels: await query(database, 'select sku, on_hand, reserved from evenkeel_stock.levels order by 1'),
    })
    const store = await kafkaStore()
    const first = await start(retailApp, store)
    await send(first, request('TEA', 10), request('MUG', 10))
    const path = await fileOf(first)
    const lines = (...skus) => skus.map((sku) => [sku, 1])
    await send(
      first,
      orderOf('whole', lines('TEA', 'MUG')),
      orderOf('short', lines('TEA', 'NONE')),
      orderOf('dropped', lines('NONE')),
    )
    await drained(first)
    await send(first, orderEvent('dropped', 2, 'Cancelled'))
    await drained(first)
    await first.stop()
    const before = await stateOf(store)
    expect(before.orders.map(({ stock }) => stock)).toEqual(['released', 'short', 'reserved'])

    // As if the partitions of the orders themselves were far behind.
    const copy = await restoredBeside(store, path)
    const orders = retailApp.consumers.find(({ name }) => name === 'orders')
    const answersOnly = defineApp({ consumers: [{ ...orders, streams: orders.streams.slice(1) }] })
    const early = await start(answersOnly, copy)
    await caughtUp(early)
    await early.stop()
    const waiting = () => query(copy.database, 'table evenkeel_orders.early_answers')
    expect(await waiting()).toHaveLength(3)

    const engine = await start(retailApp, copy)
    await engine.effects.release(BY)
    await drained(engine)
    expect([await stateOf(copy), await waiting()]).toEqual([before, []])
    expect((await engine.status()).consumers.map(({ conflicts }) => conflicts)).toEqual([0, 0, 0])
    const again = await engine.replays.start('orders', { into: 'again' })
    await expect.poll(() => engine.replays.get(again)).toMatchObject({ state: 'ready', differences: 0 })
    await expectCleanAudit(engine)
  })

  test('parks a new event whose version the topic holds already, instead of taking it for a copy', async () => {
    const app = notesApp(undefined, { streams: [notesStream({ ordering: 'version' })] })
    async function produce(engine, { database }) {
      const pool = new pg.Pool({ connectionString: database })
      onTestFinished(() => pool.end())
      await engine.publishWithin(pool, [{ source: '/shop', type: 'Noted', subject: 'a', data: { n: 1 } }])
      await drained(engine)
    }
    const store = await kafkaStore()
    const first = await start(app, store)
    const path = await fileOf(first)
    await produce(first, store)
    await first.stop()

    const copy = await restoredBeside(store, path)
    const engine = await start(app, copy)
    await engine.effects.release(BY)
    await produce(engine, copy)
    expect(await engine.parked.list()).toMatchObject([{ key: 'a', reason: 'reset' }])
    await decide(engine, 'accept-reset')
    await expect.poll(() => seen(engine)).toEqual([1, 1])
  })

  test('skips no version that waits in the outbox when it is released', async () => {
    const streams = [notesStream({ ordering: 'version', gaps: { skipAfterMs: 1 } })]
    const second = { type: 'Noted', subject: 'a', aggregateversion: 2, data: { n: 2 } }
    const app = notesApp(({ data }, { publish }) => data.n === 1 && publish('second', second), { streams })
    const store = await kafkaStore()
    const engine = await start(app, store)
    await engine.effects.hold(BY)
    await send(engine, version(1, 'a'), version(3, 'a'))
    // As after a try that failed, so that the policy has its turn first.
    await query(store.database, 'update evenkeel.effects set due_micros = evenkeel.now_micros() + 2e6')
    await engine.effects.release(BY)
    await drained(engine)
    expect(await seen(engine)).toEqual([1, 2, 3])
  })
})
