// These stop brokers, so they have their own.
// @module-tag slow

import { cpSync, rmSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest'
import { seeded } from '#dist/engine/seeded'
import { startKafka } from '../../scripts/kafka.js'
import { admin, createTopic, produce, readingTopic, sharesOf, topicOf } from '../support/kafka.js'
import { caughtUp, note, notesApp, range, seen, send, someNotes, sorted } from '../support/notes-app.mjs'
import { serve } from '../support/processes.js'
import { created, movement, orderEvent, stockEvent, WAIT } from '../support/retail.js'
import { describeKafka, kafkaStore, scratchDirectory, start } from '../support/stores.js'

describeKafka('Under faults', () => {
  let broker = null
  beforeAll(async () => {
    broker = await startKafka()
  })
  afterAll(() => broker.remove())

  test('three workers end with the exact levels after kill -9, a long freeze and a restart of the broker', async () => {
    const store = await kafkaStore(broker.address)
    const node = await serve({ ...store, role: 'http' })
    const newWorker = () => serve({ ...store, role: 'worker' })
    const workers = await Promise.all(range(3).map(newWorker))
    const client = admin(broker.address)
    const untilMembers = (count) =>
      expect
        .poll(async () => (await sharesOf(client, topicOf(store, 'stock'))).filter(Boolean))
        .toHaveLength(count)

    // The model is a plain tally. A request is granted or not by all that came before it, so any
    // loss, double or change of order shows in a level.
    const [random, levels] = [seeded(4), new Map()]
    const below = (limit) => Math.floor(random() * limit)
    function nextEvent() {
      const [sku, branch, delta] = [`SKU-${below(40)}`, `B${below(3)}`, below(21) - 11 || 1]
      const onHand = levels.get(`${sku} ${branch}`) ?? 0
      if (onHand + delta >= 0) levels.set(`${sku} ${branch}`, onHand + delta)
      return stockEvent('AdjustmentRequested', sku, { branch, delta })
    }
    const answers = new Set()
    let [rounds, sending] = [0, true]
    const load = (async () => {
      for (; sending; await sleep(250)) {
        const order = `order-${rounds}`
        const batch = [...range(50).map(nextEvent), orderEvent(order, 2, 'Paid'), created(order)]
        // As a sender should, it sends again until it is acknowledged. Now and then it does so after that too.
        for (let copies = rounds % 5 ? 1 : 2; copies > 0; ) {
          const { status } = await node.post(batch)
          answers.add(status)
          if (status === 202) copies--
        }
        rounds++
      }
    })()
    const someMore = () => expect.poll(() => rounds).toBeGreaterThan(rounds + 5)

    const firstOrder = created('first')
    await node.post(firstOrder, WAIT)
    await untilMembers(3)
    await someMore()
    await workers[0].kill('SIGKILL')
    workers[1].child.kill('SIGSTOP')
    await untilMembers(1)
    await someMore()
    workers[1].child.kill('SIGCONT')
    workers[0] = await newWorker()
    await untilMembers(3)
    await someMore()

    await broker.stop('SIGKILL')
    const unheard = await node.post(movement('UNHEARD', 1))
    expect(unheard).toMatchObject({ status: 503, body: { code: 'broker-unavailable' } })
    expect(unheard.headers.get('retry-after')).toBe('1')
    const statusOf = async (path) => (await node.call(path)).status
    expect(await Promise.all(['/readyz', '/v1/status', '/healthz', '/v1/stock'].map(statusOf))).toEqual([
      503, 503, 200, 200,
    ])
    expect((await node.call(`/v1/events/outcome?source=/shop&id=${firstOrder.id}`)).body.status).toBe(
      'applied',
    )
    await broker.start()
    await someMore()
    await untilMembers(3)
    sending = false
    await load

    const { body: status } = await node.call('/v1/status', { headers: { prefer: 'wait=60' } })
    expect(status).toMatchObject({ lag: 0, parked: 0 })
    expect(status.consumers.map(({ applied, refused }) => applied + refused)).toEqual([
      // Each order also asks for its line, hears that it is short, and lets it go.
      50 * rounds + 2 * (rounds + 1),
      3 * rounds + 2,
      0,
    ])
    const { items } = (await node.call('/v1/stock?limit=1000')).body
    expect(new Map(items.map(({ sku, branch, onHand }) => [`${sku} ${branch}`, Number(onHand)]))).toEqual(
      levels,
    )
    expect((await node.call('/v1/losses')).body.items).toEqual([])
    expect(sorted([...answers])).toEqual([202, 503])
  }, 240_000)

  test('when the broker loses its newest records and reuses their offsets, nothing is skipped or applied again', async () => {
    const { address } = broker
    // Each topic gets ten records and loses the last five. Then it gets some more.
    const cases = [
      { start: 'earliest', more: 20, expected: range(30) },
      { start: 'latest', more: 20, expected: range(20, 10) },
      { start: 'latest', more: 2, expected: [10, 11] },
    ]
    for (const one of cases) {
      const topic = await createTopic({}, address)
      const store = await kafkaStore(address)
      const [folder, backup] = [join(broker.data, `${topic}-0`), scratchDirectory()]
      await produce(topic, someNotes(5, 0), address)
      cpSync(folder, backup, { recursive: true })
      await produce(topic, someNotes(5, 5), address)
      const open = (engine) => readingTopic(topic, { store, engine, consumer: { start: one.start } })
      const first = await open()
      await caughtUp(first)
      await first.stop()
      Object.assign(one, { topic, folder, backup, open })
    }

    await broker.stop('SIGKILL')
    for (const { folder, backup } of cases) {
      rmSync(folder, { recursive: true })
      cpSync(backup, folder, { recursive: true })
    }
    await broker.start()
    for (const { topic, more, open, expected } of cases) {
      await produce(topic, someNotes(more, 10), address)
      const engine = await open({ consume: false })
      expect((await engine.status()).lag).toBeGreaterThan(0)
      expect(await engine.catchUp({ waitMs: 300 })).toBe(false)
      await engine.consume()
      await caughtUp(engine)
      expect(await seen(engine)).toEqual(expected)
      expect(await engine.losses.list()).toMatchObject([
        { kind: 'truncated', from: 5, to: 9, waiting: false },
      ])
    }
  })

  test('on three brokers a topic has three copies, and work goes on while one stops or another is frozen', async () => {
    const onFirst = await createTopic({}, broker.address)
    const others = await Promise.all(range(2).map(() => startKafka({ joining: broker })))
    onTestFinished(() => Promise.all(others.map((other) => other.remove())))
    const store = await kafkaStore(others[0].address)
    const engine = await start(notesApp(), store)
    const client = admin(broker.address)
    const topic = topicOf(store)
    const { partitions } = (await client.metadata({ topics: [topic] })).topics.get(topic)
    expect(partitions.map(({ replicas }) => replicas.length)).toEqual([3, 3, 3, 3])
    const [{ configs }] = await client.describeConfigs({
      resources: [{ resourceType: 2, resourceName: topic }],
    })
    expect(configs.find(({ name }) => name === 'min.insync.replicas').value).toBe('2')

    let [sent, stopped] = [0, false]
    const sendMore = async () => {
      const results = await send(engine, ...range(20, sent).map((n) => note(n, `key-${n % 20}`)))
      expect(results).toEqual(Array(20).fill('applied'))
      sent += 20
    }
    await sendMore()
    // It is also the only one whose address the engine was given.
    void others[0].stop().then(() => {
      stopped = true
    })
    while (!stopped) await sendMore()
    await sendMore()
    expect(sorted(await seen(engine))).toEqual(range(sent))
    expect(await engine.status()).toMatchObject({ lag: 0, alerts: [] })
    await engine.stop()

    others[1].freeze(true)
    const beside = await readingTopic(onFirst, {
      store: await kafkaStore(`${others[1].address},${broker.address}`),
    })
    expect(await send(beside, note(1))).toEqual(['applied'])
  })
})
