import { setTimeout as sleep } from 'node:timers/promises'
import zlib from 'node:zlib'
import { expect, test } from 'vitest'
import { admin, bytesOf, committed, createTopic, produce, readingTopic, topicOf } from '../support/kafka.js'
import { caughtUp, note, notesApp, notesStream, range, seen, send, sorted } from '../support/notes-app.mjs'
import { javaClient, run } from '../support/processes.js'
import { lacks } from '../support/programs.js'
import { describeKafka, kafkaAddress, kafkaStore, start } from '../support/stores.js'

const CODECS = ['none', 'gzip', 'snappy', 'lz4']

async function kcat(args, input = '') {
  const { code, stdout, stderr } = await run('kcat', ['-b', kafkaAddress, ...args]).feed(input)
  expect(code, stderr).toBe(0)
  return stdout
}

describeKafka("Java's client", () => {
  test('has its events applied in every codec and both modes, and puts keys where Evenkeel does', async () => {
    const store = await kafkaStore()
    const app = notesApp(undefined, { streams: [notesStream({ partitions: 7 })] })
    const engine = await start(app, store)
    const keys = range(400).map((n) => `${['SKU-', 'کالا', '', '🍵'][n % 4]}${'x'.repeat(n % 7)}${n}`)

    // Each codec's batches are long enough to take several of its blocks.
    const lines = keys.map((key, n) => {
      const { data, ...attributes } = note(n, key, {
        specversion: '1.0',
        data: { n, filler: `${n} `.repeat(2000) },
      })
      const headers = Object.entries(attributes).map(([name, value]) => `ce_${name}=${value}`)
      const rest = n % 3 ? [JSON.stringify({ ...attributes, data })] : [JSON.stringify(data), ...headers]
      return [CODECS[Math.floor(n / 100)], key, ...rest].join('\t')
    })
    const { stdout, stderr } = await (await javaClient('produce', kafkaAddress, topicOf(store))).feed(
      lines.join('\n'),
    )
    const theirs = stdout.trim().split('\n').map(Number)
    expect(new Set(theirs).size, stderr).toBe(7)
    await caughtUp(engine)
    expect(sorted(await seen(engine))).toEqual(range(400))

    // An event that no consumer can read comes back as a dead letter, which says where it lay.
    const strict = notesApp(undefined, {
      name: 'strict',
      streams: [notesStream({ ordering: 'version' })],
      start: 'latest',
    })
    const witness = await start(strict, store)
    await send(engine, ...keys.map((key, n) => note(1000 + n, key)))
    await caughtUp(witness)
    const ours = new Map(
      (await witness.setAside('dead-letter', { limit: 400 })).map(({ kafka }) => [kafka.key, kafka]),
    )
    expect(keys.map((key) => ours.get(key).partition)).toEqual(theirs)
    expect(ours.get(keys[0]).headers).toEqual({ 'content-type': 'application/cloudevents+json' })
  })

  test('is taken over from under load, with each event applied by one of the two', async () => {
    const topic = await createTopic({ partitions: 3 })
    const store = await kafkaStore()
    const group = `old-${topic}`
    const takeOver = () => readingTopic(topic, { store, consumer: { group, start: { group } } })
    const sender = await readingTopic(topic, { engine: { consume: false } })
    let [sent, sending] = [0, true]
    const load = (async () => {
      // Paced, or the backlog would grow with every second that Java takes to start or to stop.
      for (; sending; await sleep(50)) {
        await sender.publish(range(20, sent).map((n) => note(n, `key-${n % 10}`)))
        sent += 20
      }
    })()

    const old = await javaClient('consume', kafkaAddress, topic, group)
    await old.printed(/"n":100\}/)
    await expect(takeOver()).rejects.toThrow(/it has members \(1\), and both would apply the same events/)
    const byOld = (await old.feed()).stdout
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line).data.n)
    const engine = await takeOver()
    const sentByThen = sent
    await expect.poll(async () => (await seen(engine)).some((n) => n > sentByThen + 100)).toBe(true)
    sending = false
    await load
    await caughtUp(engine)

    const applied = [...byOld, ...(await seen(engine))]
    for (const key of range(10))
      expect(applied.filter((n) => n % 10 === key)).toEqual(range(sent).filter((n) => n % 10 === key))
    // The way back is open: the group's offsets are where Evenkeel stopped.
    await engine.stop()
    expect((await committed(admin(), group, topic)).reduce((sum, offset) => sum + offset)).toBe(sent)
  })
})

describeKafka.skipIf(lacks('kcat'))('kcat', () => {
  const lines = (numbers) => numbers.map((n) => `${bytesOf(note(n))}\n`).join('')

  test('has its events applied in every codec and both modes', async () => {
    const topic = await createTopic()
    for (const [index, codec] of CODECS.entries())
      await kcat(['-P', '-t', topic, '-z', codec], lines(range(50, index * 50)))
    const { data, ...attributes } = note(200, 'a', { specversion: '1.0' })
    const headers = Object.entries(attributes).flatMap(([name, value]) => ['-H', `ce_${name}=${value}`])
    await kcat(['-P', '-t', topic, ...headers], JSON.stringify(data))

    const engine = await readingTopic(topic)
    await caughtUp(engine)
    expect(await seen(engine)).toEqual(range(201))
    await engine.publish([note(201)])
    expect(JSON.parse(await kcat(['-C', '-t', topic, '-o', '201', '-e']))).toEqual({
      specversion: '1.0',
      ...note(201),
    })
  })

  test('has zstd read where Node has it; elsewhere that partition waits, says why, and skips nothing', async () => {
    const topic = await createTopic({ partitions: 3 })
    await produce(topic, [note(0)])
    await kcat(['-P', '-t', topic, '-p', '0', '-z', 'zstd'], lines(range(50, 1)))
    await produce(topic, [note(51), { value: note(52, 'b'), partition: 2 }])
    const engine = await readingTopic(topic, { engine: { leaseMs: 1000 } })

    const stalled = {
      kind: 'stalled',
      message: expect.stringMatching(/partition 0 .* offset 1: .*zstd.*Node 22\.15/),
    }
    const hasZstd = 'zstdDecompressSync' in zlib
    await expect
      .poll(() => engine.status())
      .toMatchObject(hasZstd ? { lag: 0 } : { lag: 51, alerts: [stalled] })
    expect(sorted(await seen(engine))).toEqual(hasZstd ? range(53) : [0, 52])
  })
})
