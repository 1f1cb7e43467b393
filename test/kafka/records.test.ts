// What other producers put in a topic.

import { expect, test } from 'vitest'
import {
  admin,
  bytesOf,
  createTopic,
  endsOf,
  messages,
  produce,
  producer,
  readingTopic,
} from '../support/kafka.js'
import { caughtUp, note, range, seen, send, version } from '../support/notes-app.mjs'
import { describeKafka } from '../support/stores.js'

function binary({ data, ...attributes }, headers = {}) {
  const named = Object.entries({ specversion: '1.0', ...attributes }).map(([name, value]) => [
    `ce_${name}`,
    String(value),
  ])
  return { value: data ? JSON.stringify(data) : null, headers: { ...Object.fromEntries(named), ...headers } }
}

describeKafka('Records from other producers', () => {
  test('an event is the same in structured mode, in binary mode, and with no content type', async () => {
    const topic = await createTopic()
    const event = (n) => note(n, 'کلید 100%', { time: '2026-01-01T10:00:00Z', aggregateversion: n })
    const forms = [
      (n) => ({
        value: event(n),
        headers: { 'content-type': 'Application/CloudEvents+JSON; charset=UTF-8', ce_id: 'x' },
      }),
      (n) => binary(event(n), { 'content-type': 'application/json' }),
      (n) => binary(event(n)),
      (n) => ({ value: event(n), headers: { 'content-type': 'application/json' } }),
      (n) => `\uFEFF${bytesOf(event(n))}\r\n`,
    ]
    await produce(topic, [...forms.map((form, index) => form(index + 1)), ...forms.map((form) => form(1))])
    const engine = await readingTopic(topic)
    await caughtUp(engine)

    expect(await seen(engine, 'کلید 100%')).toEqual([1, 2, 3, 4, 5])
    expect((await engine.status()).consumers).toMatchObject([{ repeats: 5, conflicts: 0, deadLetters: 0 }])
  })

  test('a record that is no event is a dead letter, kept with its key and headers, and the partition goes on', async () => {
    const topic = await createTopic()
    await produce(topic, [
      note(1),
      { value: Buffer.from([0, 0xff]), key: Buffer.from([0xfe]), headers: { 'a\0': 'b\0' } },
      binary(note(2), { 'content-type': 'application/avro' }),
      { ...binary(note(3)), value: '{"n": 3}, "id": "other"' },
      binary(note(4), { ce_subject: Buffer.from([0xc3]) }),
      '',
      JSON.stringify([note(5)]),
      note(6, 'a', { data: { n: 6, filler: 'x'.repeat(300_000) } }),
      note(7),
    ])
    const engine = await readingTopic(topic)
    await caughtUp(engine)

    expect(await seen(engine)).toEqual([1, 7])
    const letters = await engine.setAside('dead-letter')
    expect(letters.map(({ kafka, error }) => `${kafka.offset} ${error}`)).toEqual(
      [
        /^1 the record is not UTF-8/,
        /^2 datacontenttype must be a JSON type/,
        /^3 malformed JSON/,
        /^4 ce_subject is not UTF-8/,
        /^5 malformed JSON/,
        /^6 an event must be a JSON object/,
        /^7 .*over the limit of 256 KiB/,
      ].map((pattern) => expect.stringMatching(pattern)),
    )
    expect(letters[0]).toMatchObject({
      base64: 'AP8=',
      kafka: { topic, partition: 0, key: { base64: '/g==' }, headers: { 'a\0': 'b\0' } },
    })
    expect(letters[1]).toMatchObject({ event: '{"n":2}', kafka: { headers: { ce_id: 'note-2' } } })
  })

  test("producers' clocks cannot make ingestion go back, or run ahead", async () => {
    const topic = await createTopic({ configs: { 'message.timestamp.type': 'CreateTime' } })
    const [past, future] = [Date.now() - 60_000, Date.now() + 1_800_000]
    const dated = (n, ms) => ({ value: note(n), timestamp: BigInt(ms) })
    const times = []
    const engine = await readingTopic(topic, {
      stream: { ordering: 'latest', by: 'ingested' },
      after: ({ ingestedAt }) => times.push(ingestedAt.getTime()),
    })
    for (const batch of [
      [dated(1, past), dated(2, past - 5000)],
      [dated(3, past - 9000)],
      [dated(4, future)],
    ]) {
      await produce(topic, batch)
      await caughtUp(engine)
    }
    expect(await seen(engine)).toEqual([1, 2, 3, 4])
    expect(times.slice(0, 3)).toEqual([past, past, past])
    expect(times[3]).toBeLessThanOrEqual(Date.now())
  })

  test("with log-append time, ingestion is the broker's time and not the producer's", async () => {
    const topic = await createTopic({ configs: { 'message.timestamp.type': 'LogAppendTime' } })
    const before = Date.now()
    await produce(topic, [{ value: note(1), timestamp: 1000n }])
    const times = []
    const engine = await readingTopic(topic, { after: ({ ingestedAt }) => times.push(ingestedAt.getTime()) })
    await caughtUp(engine)
    expect(times[0]).toBeGreaterThanOrEqual(before)
  })

  test('K5: aborted events never apply, and neither markers nor tombstones stall or leave a gap', async () => {
    const topic = await createTopic()
    const engine = await readingTopic(topic, { stream: { ordering: 'version' }, engine: { consume: false } })
    const [one, other] = ['one', 'other'].map((name) => producer({ transactionalId: `${topic}-${name}` }))
    async function begin(client, ...events) {
      const transaction = await client.beginTransaction()
      await transaction.send({ messages: messages(topic, events) })
      return transaction
    }
    const wrong = (v) => version(v, 'a', { data: { n: -v } })

    const [aborted, kept] = [await begin(one, wrong(1)), await begin(other, version(1))]
    await aborted.send({ messages: messages(topic, [wrong(2)]) })
    await aborted.abort()
    await kept.commit()
    await (await begin(one, version(2))).commit()
    await produce(topic, [{ key: 'a', value: null }])
    await (await begin(one, ...range(500, 3).map(wrong))).abort()
    await engine.consume()
    // A marker is written a moment after its transaction ends.
    await expect.poll(() => endsOf(topic, 1)).toEqual([509])
    await caughtUp(engine)
    expect(await seen(engine)).toEqual([1, 2])

    // What is acknowledged behind an open transaction is queued, and counts as lag, until that ends.
    const open = await begin(one, wrong(3))
    await engine.publish([version(3)])
    expect(await engine.outcome(version(3))).toMatchObject({ status: 'queued' })
    expect((await engine.status()).lag).toBe(2)
    await open.abort()
    expect(await send(engine, version(4))).toEqual(['applied'])
    expect(await seen(engine)).toEqual([1, 2, 3, 4])
    await expect
      .poll(() => engine.status())
      .toMatchObject({
        lag: 0,
        parked: 0,
        alerts: [],
        consumers: [{ filtered: 1, conflicts: 0, deadLetters: 0 }],
      })
  })

  test('K5: the holes that compaction leaves are no loss, and no lag', async () => {
    const topic = await createTopic({
      configs: { 'segment.ms': 1, 'message.timestamp.type': 'LogAppendTime' },
    })
    const engine = await readingTopic(topic, { engine: { consume: false } })
    const client = producer()
    // Compaction takes a first batch whole, and the head and the tail of the second.
    for (const keys of ['aab', 'axb', 'ab', 'z']) {
      const from = (await endsOf(topic, 1))[0]
      await client.send({
        messages: messages(
          topic,
          [...keys].map((key, n) => ({ key, value: note(from + n, key) })),
        ),
      })
    }
    const configs = { 'cleanup.policy': 'compact', 'min.cleanable.dirty.ratio': '0' }
    await admin().alterConfigs({
      resources: [
        {
          resourceType: 2,
          resourceName: topic,
          configs: Object.entries(configs).map(([name, value]) => ({ name, value })),
        },
      ],
    })
    await expect.poll(() => engine.outcome(note(5))).toBeUndefined()

    await engine.consume()
    await caughtUp(engine)
    expect(await seen(engine)).toEqual([4, 6, 7, 8])
    expect(await engine.status()).toMatchObject({ lag: 0, alerts: [] })
  })
})
