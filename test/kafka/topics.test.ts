import { Consumer } from '@platformatic/kafka'
import { expect, onTestFinished, test } from 'vitest'
import { splitBatches } from '#dist/engine/kafka/batches'
import { Cluster } from '#dist/engine/kafka/cluster'
import { fetchFrom } from '#dist/engine/kafka/fetch'
import { readKafkaOptions } from '#dist/engine/kafka/options'
import {
  admin,
  committed,
  createTopic,
  deleteTopic,
  endsOf,
  produce,
  readingTopic,
  topicOf,
  untilLed,
} from '../support/kafka.js'
import {
  caughtUp,
  note,
  notesApp,
  range,
  seen,
  send,
  sorted,
  version,
  versionedApp,
} from '../support/notes-app.mjs'
import { evenkeel, flags, ROOT, serve } from '../support/processes.js'
import { movement } from '../support/retail.js'
import { describeKafka, kafkaAddress, kafkaStore, start } from '../support/stores.js'

async function configsOf(topic) {
  const [{ configs }] = await admin().describeConfigs({
    resources: [{ resourceType: 2, resourceName: topic }],
  })
  return Object.fromEntries(configs.map(({ name, value }) => [name, value]))
}

describeKafka('Topics', () => {
  test('a missing one is made with safe settings, and one that exists is used as it is', async () => {
    const [fresh, used] = [await kafkaStore(), await kafkaStore()]
    await createTopic({ topic: topicOf(used), partitions: 2, configs: { 'retention.ms': 3_600_000 } })
    for (const store of [fresh, used])
      expect(await send(await start(notesApp(), store), note(1))).toEqual(['applied'])

    expect(await configsOf(topicOf(fresh))).toMatchObject({
      'message.timestamp.type': 'LogAppendTime',
      'unclean.leader.election.enable': 'false',
      'retention.ms': '2592000000',
    })
    expect(await configsOf(topicOf(used))).toMatchObject({
      'message.timestamp.type': 'CreateTime',
      'retention.ms': '3600000',
    })
    const { topics } = await admin().metadata({ topics: [topicOf(fresh), topicOf(used)] })
    expect([fresh, used].map((store) => topics.get(topicOf(store)).partitionsCount)).toEqual([4, 2])
  })

  test('one that a stream names must exist', async () => {
    await expect(readingTopic('ordrs')).rejects.toThrow(
      'Stream notes names the topic ordrs, which does not exist.',
    )
    expect(await admin().listTopics()).not.toContain('ordrs')
  })

  test("lag is the broker's ends less the stored positions, which the group mirrors and never decides", async () => {
    const store = await kafkaStore()
    const [topic, client] = [topicOf(store), admin()]
    const engine = await start(notesApp(), { ...store, consume: false })
    await produce(
      topic,
      range(10).map((n) => ({ value: note(n, `key-${n % 4}`), partition: n % 4 })),
    )
    expect(await engine.status()).toMatchObject({ log: 'kafka', lag: 10 })
    await engine.consume()
    await expect.poll(() => committed(client, topic, topic)).toEqual([3, 3, 2, 2])
    await engine.stop()

    await produce(topic, [note(10)])
    const partitionOffsets = [{ partition: 0, offset: 4n }]
    await client.alterConsumerGroupOffsets({ groupId: topic, topics: [{ name: topic, partitionOffsets }] })
    const again = await start(notesApp(), store)
    await caughtUp(again)
    expect(sorted(await seen(again))).toEqual(range(11))
  })

  test("two stores cannot share a group's partitions: the second waits, and says why", async () => {
    const store = await kafkaStore()
    const first = await start(notesApp(), store)
    await send(first, note(1))
    const told = []
    const app = notesApp(undefined, { onAlert: (alert) => told.push(alert) })
    const second = await start(app, { ...(await kafkaStore()), kafka: store.kafka, leaseMs: 1000 })
    const stalled = [
      { consumer: 'notes', kind: 'stalled', message: expect.stringContaining('in use by another program') },
    ]
    await expect.poll(async () => (await second.status()).alerts).toEqual(stalled)
    await expect.poll(() => told).toEqual(stalled)
    expect(await send(first, ...range(20, 2).map((n) => note(n, `key-${n}`)))).toEqual(
      Array(20).fill('applied'),
    )

    await first.stop()
    await expect.poll(() => second.status()).toMatchObject({ lag: 0, alerts: [] })
  })

  test('a member that has lost its group to another program stops applying, says so, and comes back', async () => {
    const store = { ...(await kafkaStore()), leaseMs: 1000 }
    const [group, client] = [topicOf(store), admin()]
    const engine = await start(notesApp(), store)
    await send(engine, note(1))
    const other = new Consumer({ clientId: 'other', bootstrapBrokers: [kafkaAddress], groupId: group })
    onTestFinished(() => other.close())
    other.topics.track(group)
    // The member may be back in before the other is.
    do {
      const { members } = (await client.describeGroups({ groups: [group] })).get(group)
      await client.removeMembersFromConsumerGroup({ groupId: group, members: [...members.keys()] })
    } while (!(await other.joinGroup({}).catch(() => false)))

    await expect.poll(async () => (await engine.status()).alerts).toMatchObject([{ kind: 'stalled' }])
    expect(await engine.publish([note(2)], { waitMs: 1000 })).toMatchObject([{ status: 'queued' }])
    await other.close()
    await expect.poll(() => seen(engine)).toEqual([1, 2])
  })

  test('one that is deleted is named, and a look at the status does not make it again', async () => {
    const store = await kafkaStore()
    const engine = await start(notesApp(), store)
    await deleteTopic(topicOf(store))
    const gone = { code: 'topic-unavailable', message: `The topic ${topicOf(store)} does not exist.` }
    await expect(engine.status()).rejects.toMatchObject(gone)
    await expect(engine.ping()).rejects.toMatchObject(gone)
    await expect(engine.publish([note(1)])).rejects.toMatchObject({ code: 'broker-unavailable' })
    await expect(start(notesApp(), { ...store, upgrade: false })).rejects.toMatchObject(gone)
  })

  test('a batch larger than its share is fetched when its turn comes, whatever other topics hold', async () => {
    const [busy, other] = [await createTopic({ partitions: 2 }), await createTopic()]
    await produce(busy, [{ value: 'small', partition: 1 }])
    await produce(other, ['x'.repeat(5000)])
    const cluster = new Cluster(readKafkaOptions(kafkaAddress), new Map(Object.entries({ busy, other })))
    const pool = cluster.newPool()
    onTestFinished(() => Promise.all([cluster.close(), pool.close()]))
    const [idle, small, large] = (await cluster.refresh()).partitions
    const wanted = [idle, large, small].map((place) => ({ place, offset: 0, lastEpoch: -1 }))
    const answers = await fetchFrom(await pool.get(idle.leader), wanted, { waitMs: 0, partitionBytes: 1000 })
    expect(answers.map(({ bytes }) => splitBatches(bytes, []).length)).toEqual([0, 1, 1])

    const damaged = Buffer.from(answers[1].bytes).fill('y', 100, 101)
    expect(() => splitBatches(damaged, [])).toThrow('fail their checksum')
  })

  test("K2: a key's versions keep their order across partitions, also those that are added", async () => {
    const store = await kafkaStore()
    const topic = topicOf(store)
    const engine = await start(versionedApp(), store)
    const on = (partitions, versions) =>
      versions.map((v) => ({ value: version(v), partition: partitions[v % partitions.length] }))
    await produce(topic, on([0, 1], range(200, 1)))
    await caughtUp(engine)

    await admin().createPartitions({ topics: [{ name: topic, count: 6, assignments: null }] })
    await untilLed(topic, 6)
    await produce(topic, on([5, 0, 4], range(200, 201)))
    await caughtUp(engine)
    expect(await seen(engine)).toEqual(range(400, 1))
  })

  test('K2: stock levels are right when partitions are added under load', async () => {
    const store = await kafkaStore()
    const topic = await createTopic({ topic: topicOf(store, 'stock'), partitions: 2 })
    const { post, call } = await serve(store)
    const skus = range(12).map((n) => `SKU-${n}`)
    let rounds = 0
    async function sendUntil(done) {
      for (; !(await done()); rounds++)
        expect((await post(skus.map((sku) => movement(sku, 1)))).status).toBe(202)
    }
    await sendUntil(() => rounds >= 10)
    await admin().createPartitions({ topics: [{ name: topic, count: 5, assignments: null }] })
    await untilLed(topic, 5)
    await sendUntil(async () => (await endsOf(topic, 5)).slice(2).some((end) => end > 50))

    expect((await call('/v1/status', { headers: { prefer: 'wait=60' } })).body.lag).toBe(0)
    expect((await call('/v1/stock')).body.items.map(({ onHand }) => onHand)).toEqual(
      skus.map(() => String(rounds)),
    )
  })

  test.each([
    ['shorter', 'running', 3],
    ['longer', 'running', 30],
    ['shorter', 'stopped', 3],
    ['longer', 'stopped', 30],
  ])('K3: one that is made again %s, with the engine %s, is read from its start', async (_, state, count) => {
    const [topic, store, told] = [await createTopic(), await kafkaStore(), []]
    const open = () =>
      readingTopic(topic, { store, consumer: { start: 'latest', onAlert: (alert) => told.push(alert) } })
    let engine = await open()
    await send(engine, ...range(10).map((n) => note(n)))
    if (state === 'stopped') await engine.stop()

    await deleteTopic(topic)
    await createTopic({ topic })
    await produce(topic, [note(9), ...range(count, 10).map((n) => note(n))])
    if (state === 'stopped') engine = await open()
    await caughtUp(engine)
    expect(await send(engine, note(10 + count))).toEqual(['applied'])

    expect(await seen(engine)).toEqual(range(11 + count))
    await expect.poll(() => told).toMatchObject([{ kind: 'possible-loss', subject: topic }])
    expect(await engine.losses.list()).toMatchObject([{ kind: 'replaced', topic, waiting: false }])
  })

  test('K4: where retention passed a position, the range is reported and only an operator goes on', {
    tags: 'slow',
  }, async () => {
    const store = await kafkaStore()
    const topic = await createTopic({ topic: topicOf(store, 'stock'), partitions: 2 })
    const sell = (sku, partition, count) =>
      produce(
        topic,
        range(count).map(() => ({ value: movement(sku, 1), partition })),
      )
    const expire = (offset) =>
      admin().deleteRecords({ topics: [{ name: topic, partitions: [{ partition: 0, offset }] }] })
    await sell('TEA', 0, 3)
    expect((await evenkeel(['stock', ...flags(store)])).stdout).toMatch(/TEA +A +3 /)
    await sell('TEA', 0, 10)
    await sell('JAM', 1, 2)
    await expire(7n)

    const server = await serve(store)
    const levels = async () =>
      (await server.call('/v1/stock')).body.items.map(({ sku, onHand }) => `${sku} ${onHand}`)
    const losses = async () => (await server.call('/v1/losses')).body.items
    await expect
      .poll(losses)
      .toMatchObject([{ kind: 'expired', consumer: 'stock', partition: 0, from: 3, to: 6, waiting: true }])
    await expire(9n)
    await expect.poll(losses).toMatchObject([{ from: 3, to: 8 }])
    expect(await levels()).toEqual(['JAM 2', 'TEA 3'])
    expect((await server.call('/v1/status')).body).toMatchObject({
      lag: 10,
      alerts: [
        {
          kind: 'lost-records',
          message: expect.stringMatching(/Offsets 3 to 8 .* "evenkeel losses accept stock"/),
        },
      ],
    })

    const imported = await evenkeel([
      'import',
      `${ROOT}examples/till-sales.csv`,
      '--as',
      'sales',
      ...flags(store),
    ])
    expect(imported).toMatchObject({ code: 1, stderr: expect.stringContaining('Offsets 3 to 8') })

    const command = (...args) => evenkeel(['losses', ...args, '--url', server.url, '--token', 'test-token'])
    expect((await command()).stdout).toMatch(/stock +waiting +Offsets 3 to 8/)
    expect((await command('accept', 'stock', '--by', 'night shift', '--note', 'recounted')).stdout).toMatch(
      /^Accepted: Offsets 3 to 8/,
    )
    await expect.poll(levels).toEqual(['JAM 2', 'TEA 7'])
    expect(await losses()).toMatchObject([
      { waiting: false, accepted: { by: 'night shift', note: 'recounted' } },
    ])
    expect((await server.call('/v1/status')).body).toMatchObject({ lag: 0, alerts: [] })
    expect(await command('accept', 'stock')).toMatchObject({
      code: 1,
      stderr: 'error: Consumer stock waits at no loss.\n',
    })
  })

  test('an outcome is refused, not guessed, when too much is unread to search', async () => {
    const topic = await createTopic()
    const engine = await readingTopic(topic, { engine: { consume: false } })
    for (const _ of range(3)) await produce(topic, Array(34_000).fill('x'))
    await expect(engine.outcome(note(1))).rejects.toMatchObject({ code: 'overloaded' })
  })
})
