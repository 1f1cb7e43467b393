import { debeziumOutbox, defineApp, plainJson } from 'evenkeel'
import { describe, expect, test } from 'vitest'
import {
  admin,
  applied,
  commit,
  createTopic,
  messages,
  migrate,
  produce,
  producer,
  readingTopic,
} from '../support/kafka.js'
import { caughtUp, note, notesApp, notesStream, seen, sorted } from '../support/notes-app.mjs'
import { describeKafka, kafkaStore } from '../support/stores.js'

describeKafka("A new consumer on a user's own topic", () => {
  const MINUTE = 60_000
  const now = Date.now()
  /** Events 1 to 3 in one partition and 4 in the other, a minute apart. */
  async function history() {
    const topic = await createTopic({ partitions: 2 })
    await produce(
      topic,
      [4, 1, 2, 3].map((n, index) => ({
        value: note(n),
        partition: n === 4 ? 1 : 0,
        timestamp: BigInt(now - (4 - index) * MINUTE),
      })),
    )
    return topic
  }
  const appliedFrom = async (topic, start, store) =>
    sorted(await applied(topic, { store, consumer: { start } }))

  test('must say where it starts, and says so only once', async () => {
    const [topic, store] = [await history(), await kafkaStore()]
    await expect(appliedFrom(topic, undefined, store)).rejects.toThrow('must say where to start')
    expect(await appliedFrom(topic, 'latest', store)).toEqual([])
    await produce(topic, [note(5)])
    expect(await appliedFrom(topic, 'latest', store)).toEqual([5])
    expect(await appliedFrom(topic, 'earliest', store)).toEqual([5])
    expect(await appliedFrom(topic, undefined, store)).toEqual([5])
  })

  test('can start at the earliest record that is left, or at a time', async () => {
    const topic = await history()
    await admin().deleteRecords({ topics: [{ name: topic, partitions: [{ partition: 0, offset: 1n }] }] })
    expect(await appliedFrom(topic, 'earliest')).toEqual([2, 3, 4])
    expect(await appliedFrom(topic, { time: new Date(now - MINUTE).toISOString() })).toEqual([3])
    await expect(appliedFrom(topic, { time: new Date(now + 600 * MINUTE) })).rejects.toThrow(
      'is still to come',
    )
  })

  test('at the latest, still gets a transaction that was open', async () => {
    const topic = await history()
    const transaction = await producer({ transactionalId: topic }).beginTransaction()
    await transaction.send({ messages: messages(topic, [note(5)]) })
    const engine = await readingTopic(topic, { consumer: { start: 'latest' } })
    await transaction.commit()
    await expect.poll(() => seen(engine)).toEqual([5])
  })

  test("at a group's offsets, reads all of a partition that has none, and refuses a group that has none at all", async () => {
    const topic = await history()
    const group = `old-${topic}`
    await expect(appliedFrom(topic, { group })).rejects.toThrow('it has no offsets for the topic')
    await commit(group, topic, 4)
    await expect(appliedFrom(topic, { group })).rejects.toThrow('is past the end, 3')
    await commit(group, topic, 2)
    expect(await appliedFrom(topic, { group })).toEqual([3, 4])
  })

  test("follows a group's offsets until it has applied something itself", async () => {
    const [topic, store] = [await history(), await kafkaStore()]
    const group = `old-${topic}`
    await commit(group, topic, 1)
    await migrate(topic, { store, consumer: { start: { group } } })
    await commit(group, topic, 2)
    expect(await appliedFrom(topic, { group }, store)).toEqual([3, 4])
    await produce(topic, [note(5)])
    await commit(group, topic, 4)
    expect(await appliedFrom(topic, { group }, store)).toEqual([3, 4, 5])
  })

  test('reads plain JSON in order and once, and keeps what its decoder cannot read', async () => {
    const topic = await createTopic()
    const decode = plainJson(({ kind, eventId, seq }) => {
      if (kind === 'forgotten') throw new Error('no such kind')
      return kind === 'ping' ? null : { type: 'Noted', id: eventId, aggregateversion: seq }
    })
    const row = (seq, more) => ({ key: 'a', value: JSON.stringify({ eventId: seq, seq, n: seq, ...more }) })
    const others = [
      row(9, { kind: 'ping' }),
      { key: 'a', value: null },
      row(9, { kind: 'forgotten' }),
      row(9, { eventId: undefined }),
    ]
    await produce(topic, [row(2), row(1), row(2), ...others, row(3)])
    const engine = await readingTopic(topic, { stream: { ordering: 'version', decode } })
    await caughtUp(engine)

    expect(await seen(engine, 'a')).toEqual([1, 2, 3])
    expect(await engine.outcome({ source: '/streams/notes', id: '2' })).toMatchObject({ status: 'applied' })
    expect((await engine.status()).consumers).toMatchObject([{ repeats: 1, filtered: 2 }])
    expect(await engine.setAside('dead-letter')).toMatchObject([
      { error: 'decode failed: no such kind', event: others[2].value },
      { error: 'id is required' },
    ])
    await expect(engine.publish([note(4)])).rejects.toThrow("send it through that topic's own producer")
  })

  test('does not take a decoder that returns nothing for one that passes over', async () => {
    const topic = await createTopic()
    await produce(topic, ['undefined', 'promise'])
    const decode = ({ value }) =>
      String(value) === 'promise' ? Promise.reject(new Error('later')) : undefined
    const engine = await readingTopic(topic, { stream: { decode } })
    await caughtUp(engine)
    expect((await engine.setAside('dead-letter')).map(({ error }) => error)).toEqual([
      'decode must return an event or null, found nothing',
      'decode must return an event or null, found a promise',
    ])
  })
})

describe('Decoders', () => {
  const bytes = (text) =>
    text === null ? null : Buffer.from(typeof text === 'string' ? text : JSON.stringify(text))
  const record = (key, value, headers = {}) => ({
    stream: 'orders',
    topic: 'outbox.event.order',
    key: bytes(key),
    value: bytes(value),
    headers: new Map(Object.entries(headers).map(([name, text]) => [name, bytes(text)])),
  })
  const withSchema = (payload) => ({ schema: { type: 'string', optional: false }, payload })
  const data = { total: 5 }
  const column = JSON.stringify(data)
  const headers = { id: 'e-1', eventType: 'OrderPaid', aggregateversion: '2' }
  const inEnvelope = (payload) => ({ payload, eventType: 'OrderPaid', aggregateversion: '2' })

  test.each([
    ['string converters', record('A-17', column, headers)],
    ['JSON converters', record('"A-17"', JSON.stringify(column), headers)],
    ['JSON converters with schemas', record(withSchema('A-17'), withSchema(column), headers)],
    ['an expanded payload with its schema', record('A-17', withSchema(data), headers)],
    ['headers as JSON', record('A-17', data, { id: '"e-1"', type: '"OrderPaid"', aggregateversion: '2' })],
    ['fields in the envelope', record('A-17', inEnvelope(column), { id: 'e-1' })],
    ['an envelope with its schema', record('A-17', withSchema(inEnvelope(data)), { id: 'e-1' })],
  ])("Debezium's outbox gives the same event with %s", (_, given) => {
    expect(debeziumOutbox()(given)).toEqual({
      source: '/streams/orders',
      id: 'e-1',
      type: 'OrderPaid',
      subject: 'A-17',
      aggregateversion: '2',
      data,
    })
  })

  test('a value that may be an envelope or the data is not guessed at', () => {
    const value = { payload: column, aggregateversion: '3' }
    const given = record('A-17', value, { id: 'e-1', eventType: 'OrderPaid' })
    expect(() => debeziumOutbox()(given)).toThrow('Give debeziumOutbox the option envelope')
    expect(debeziumOutbox({ envelope: true })(given)).toMatchObject({ data, aggregateversion: '3' })
    expect(debeziumOutbox({ envelope: false })(given)).toMatchObject({
      data: value,
      aggregateversion: undefined,
    })
  })

  test('an outbox row without a payload is an event, and a bare tombstone is none', () => {
    expect(debeziumOutbox()(record('A-17', null, headers))).toMatchObject({ id: 'e-1', data: null })
    expect(debeziumOutbox()(record('A-17', null))).toBeNull()
  })

  test('numbers keep their digits, and a subject that is named but missing is not replaced by the key', () => {
    const decode = plainJson(({ id, order }) => ({ type: 'Paid', id, subject: order }))
    expect(decode(record('k', '{"id": 9007199254740993, "order": 17}'))).toMatchObject({
      id: '9007199254740993',
      subject: '17',
    })
    expect(decode(record('k', '{"id": 1}')).subject).toBeUndefined()
  })

  test('a describe that returns nothing is an error', () => {
    expect(() => debeziumOutbox({ describe() {} })(record('A-17', column, headers))).toThrow(
      'must return attributes or null',
    )
  })

  test.each([
    [() => notesStream({ topic: 'a b' }), 'needs a topic of'],
    [() => notesStream({ decode: () => null }), 'must name the topic'],
    [() => notesStream({ topic: 'a', decode: async () => null }), 'not async'],
    [() => notesApp(undefined, { start: 'beginning' }), 'must start at'],
    [() => notesApp(undefined, { start: { time: '2026-01-01' } }), 'must start at'],
    [() => notesApp(undefined, { start: { time: new Date(), group: 'a' } }), 'must start at'],
    [() => notesApp(undefined, { group: '' }), 'needs a group id'],
    [
      () =>
        defineApp({
          consumers: ['a', 'b'].flatMap((name) => notesApp(undefined, { name, group: 'g' }).consumers),
        }),
      'Two consumers have the group g',
    ],
  ])('a wrong definition is named: %#', (define, message) => {
    expect(define).toThrow(message)
  })
})
