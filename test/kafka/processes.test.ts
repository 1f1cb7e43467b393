import { expect, test } from 'vitest'
import { admin, sharesOf, topicOf } from '../support/kafka.js'
import { caughtUp, note, notesApp, range, seen } from '../support/notes-app.mjs'
import { evenkeel, notesWorker, serve } from '../support/processes.js'
import { stallingProxy } from '../support/proxy.js'
import { request, WAIT } from '../support/retail.js'
import {
  backUp,
  describeKafka,
  describePostgres,
  gate,
  kafkaStore,
  postgresStore,
  start,
} from '../support/stores.js'

const KEYS = 8
const events = (count, from) => range(count, from).map((n) => note(n, `key-${n % KEYS}`))

async function expectOnceInOrder(engine, count) {
  await caughtUp(engine)
  const applied = await seen(engine)
  for (const key of range(KEYS))
    expect(applied.filter((n) => n % KEYS === key)).toEqual(range(count).filter((n) => n % KEYS === key))
}

describeKafka('K1: each event applies once', () => {
  // Without the inbox's help, so that only the fence stands between a stale owner and a double.
  const observing = (after) => notesApp(after, { mode: 'observe' })

  test('when partitions change hands between a fetch and its commit', async () => {
    const store = await kafkaStore()
    const held = gate()
    let inside = 0
    const first = await start(
      observing(() => ++inside && held.opened),
      { ...store, consume: false },
    )
    await first.publish(events(2000))
    await first.consume()
    await expect.poll(() => inside).toBe(2)

    const second = await start(observing(), store)
    const client = admin()
    await expect.poll(() => sharesOf(client, topicOf(store))).toEqual([2, 2])
    held.open()
    await first.publish(events(500, 2000))
    await expectOnceInOrder(second, 2500)
  })

  test('when their owner is frozen in a batch past its session, and then wakes', async () => {
    const store = { ...(await kafkaStore()), leaseMs: 1000 }
    const engine = await start(notesApp(), { ...store, consume: false })
    await engine.publish(events(1000))
    const frozen = notesWorker({ ...store, hangAt: 500 })
    await frozen.printed(/hanging/)
    frozen.child.kill('SIGSTOP')

    await engine.consume()
    await expectOnceInOrder(engine, 1000)
    for (const signal of ['SIGCONT', 'SIGUSR2']) frozen.child.kill(signal)
    const client = admin()
    await expect.poll(() => sharesOf(client, topicOf(store))).toEqual([2, 2])
    await engine.publish(events(500, 1000))
    await expectOnceInOrder(engine, 1500)
    expect((await engine.status()).consumers).toMatchObject([{ applied: 1500, repeats: 0 }])
  })
})

describeKafka('With the log on Kafka', () => {
  test('events are taken while the database stalls, and applied afterwards', async () => {
    const store = await kafkaStore()
    const { database, stall } = await stallingProxy(store.database)
    const engine = await start(notesApp(), { ...store, database })
    stall(true)
    expect(await engine.publish(events(100))).toHaveLength(100)
    stall(false)
    await expectOnceInOrder(engine, 100)
  })

  test('a database that is restored from an older backup catches up by itself', async () => {
    const store = await kafkaStore()
    async function applyAndStop(more) {
      const engine = await start(notesApp(), store)
      await engine.publish(more, { waitMs: 60_000 })
      await engine.stop()
    }
    await applyAndStop(events(100))
    const backup = await backUp(store)
    await applyAndStop(events(100, 100))
    await expectOnceInOrder(await start(notesApp(), backup), 200)
  })
})

for (const [describeMode, mode, newStore] of [
  [describePostgres, 'PostgreSQL', postgresStore],
  [describeKafka, 'Kafka', kafkaStore],
]) {
  describeMode(`Roles, on ${mode}`, () => {
    test('an HTTP node applies nothing and a worker takes nothing, and a sender can wait across them', async () => {
      const store = await newStore()
      const node = await serve({ ...store, role: 'http' })
      expect((await node.post(request('TEA', 5), { prefer: 'wait=1' })).status).toBe(202)
      expect((await node.call('/v1/status')).body.consumers[0]).toMatchObject({ lag: 1, workers: 0 })

      const worker = await serve({ ...store, role: 'worker' })
      expect(await node.post([request('TEA', -4), request('TEA', -4)], WAIT)).toMatchObject({
        status: 200,
        body: { results: [{ status: 'applied' }, { status: 'refused', reason: 'insufficient-stock' }] },
      })
      expect(await worker.post(request('TEA', 5))).toMatchObject({ status: 503, body: { code: 'no-intake' } })
      expect((await worker.call('/readyz')).status).toBe(200)
    })
  })
}

test('an HTTP node on an embedded store, which no worker could join, is refused', async () => {
  expect((await evenkeel(['serve', '--role', 'http'])).stderr).toContain('--role http needs --database')
})
