import { compressionsAlgorithms } from '@platformatic/kafka'
import { expect, onTestFinished, test, vi } from 'vitest'
import { admin, createTopic, messages, producer, readingTopic } from '../support/kafka.js'
import { note, range, seen, sorted } from '../support/notes-app.mjs'
import { describeKafka, gate } from '../support/stores.js'

function put(topic, partition, numbers, options = {}) {
  const key = `key-${partition}`
  const records = numbers.map((n) => ({ partition, key, value: note(n, key) }))
  return producer(options).send({ messages: messages(topic, records) })
}

describeKafka('what a lane has fetched', () => {
  test('takes no share from the others while it cannot be unpacked', async () => {
    const topic = await createTopic({ partitions: 4 })
    await put(topic, 0, range(500), { compression: 'gzip' })
    for (const partition of [1, 2, 3]) await put(topic, partition, range(500, 500 * partition))
    const broken = vi.spyOn(compressionsAlgorithms.gzip, 'decompressSync').mockImplementation(() => {
      throw new Error('cannot unpack')
    })
    onTestFinished(() => broken.mockRestore())

    const engine = await readingTopic(topic)
    await expect.poll(async () => sorted(await seen(engine))).toEqual(range(1500, 500))
    broken.mockRestore()
    await expect.poll(async () => sorted(await seen(engine))).toEqual(range(2000))
  })

  test('outlasts a batch that fails, even if the broker has it no more', async () => {
    const topic = await createTopic()
    await put(topic, 0, range(500))
    const [inside, expired] = [gate(), gate()]
    let calls = 0
    const engine = await readingTopic(topic, {
      async after(_, { sql }) {
        if (++calls > 1) return
        inside.open()
        await expired.opened
        await sql`do $$ begin raise sqlstate '57P03'; end $$`
      },
    })
    await inside.opened
    await admin().deleteRecords({ topics: [{ name: topic, partitions: [{ partition: 0, offset: 500n }] }] })
    expired.open()
    await expect.poll(() => seen(engine)).toEqual(range(500))
  })
})
