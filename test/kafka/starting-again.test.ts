import { Consumer } from '@platformatic/kafka'
import { plainJson } from 'evenkeel'
import { expect, onTestFinished, test } from 'vitest'
import { admin, applied, commit, createTopic, migrate, produce, readingTopic } from '../support/kafka.js'
import { note, range, seen, someNotes } from '../support/notes-app.mjs'
import { backUp, describeKafka, kafkaAddress, kafkaStore } from '../support/stores.js'

/** A topic, a store that reads it, and the name of the group that read it before. */
async function scene(options) {
  const [topic, store] = [await createTopic(options), await kafkaStore()]
  return { topic, store, group: `old-${topic}` }
}

describeKafka('A store that is restored from before its first record begins where it did', () => {
  test("when it has taken over a group's id, and so moved that group's offsets", async () => {
    const { topic, store, group } = await scene()
    const consumer = { group, start: { group } }
    await produce(topic, someNotes(6))
    await commit(group, topic, 2)
    await migrate(topic, { store, consumer })
    const backup = await backUp(store)
    await commit(group, topic, 3)

    expect(await applied(topic, { store, consumer })).toEqual([3, 4, 5])
    expect(await applied(topic, { store: backup, consumer })).toEqual([3, 4, 5])
  })

  test('when it has moved to Kafka since, at what was then the latest', async () => {
    const { topic, store } = await scene()
    const consumer = { start: 'latest' }
    await produce(topic, someNotes(2))
    await applied(topic, { store: { database: store.database }, consumer })
    const backup = await backUp(store)
    await applied(topic, { store, consumer })
    await produce(topic, someNotes(2, 2))

    expect(await applied(topic, { store, consumer })).toEqual([2, 3])
    expect(await applied(topic, { store: backup, consumer })).toEqual([2, 3])
  })
})

describeKafka('In a takeover', () => {
  test("an old group that is rebalancing is not taken for the consumer's own", async () => {
    const { topic, store, group } = await scene()
    const consumer = { group, start: { group } }
    await commit(group, topic, 0)
    await migrate(topic, { store, consumer })
    const members = range(2).map(() => {
      const member = new Consumer({ clientId: 'old', bootstrapBrokers: [kafkaAddress], groupId: group })
      member.topics.track(topic)
      onTestFinished(() => member.close())
      return member
    })
    await members[0].joinGroup({})
    await members[1].joinGroup({})
    await members[1].close()
    await expect(readingTopic(topic, { store, consumer })).rejects.toThrow('it has members (1)')
  })

  test('what expires unread in a partition without offsets is a loss, however often the group is looked up', async () => {
    const { topic, store, group } = await scene({ partitions: 2 })
    const consumer = { start: { group } }
    await produce(topic, someNotes(2))
    await commit(group, topic, 1)
    await migrate(topic, { store, consumer })
    await commit(group, topic, 2)
    await produce(
      topic,
      someNotes(4, 2).map((value) => ({ value, partition: 1 })),
    )
    await admin().deleteRecords({ topics: [{ name: topic, partitions: [{ partition: 1, offset: 3n }] }] })

    const engine = await readingTopic(topic, { store, consumer })
    await expect.poll(() => engine.losses.list()).toMatchObject([{ kind: 'expired', from: 0, to: 2 }])
    expect(await seen(engine)).toEqual([])
  })

  test('what the old consumer handled while it was back is neither applied again nor passed over unasked', async () => {
    const { topic, store, group } = await scene()
    const consumer = { group, start: { group } }
    await produce(topic, someNotes(4))
    await commit(group, topic, 2)
    await migrate(topic, { store, consumer })
    const backup = await backUp(store)
    await applied(topic, { store, consumer })
    await produce(topic, someNotes(4, 4))
    expect(await applied(topic, { store, consumer })).toEqual(range(6, 2))
    await produce(topic, someNotes(3, 8))
    await commit(group, topic, 10)

    await expect(applied(topic, { store, consumer })).rejects.toThrow(
      'has since taken it from offset 8 to 10',
    )
    const engine = { passOver: true }
    expect(await applied(topic, { store, consumer, engine })).toEqual([...range(6, 2), 10])
    expect(await applied(topic, { store: backup, consumer })).toEqual(range(9, 2))
  })

  test('an observer that gains a handler goes on where the old consumer stopped, and never beyond', async () => {
    const { topic, store, group } = await scene()
    const consumer = { start: { group } }
    const observe = () =>
      applied(topic, { store, consumer: { ...consumer, mode: 'observe', handle: undefined } })
    await produce(topic, someNotes(4))
    await commit(group, topic, 2)
    await observe()
    await produce(topic, someNotes(1, 4))
    await observe()
    await produce(topic, someNotes(3, 5))

    await expect(applied(topic, { store, consumer })).rejects.toThrow(
      /stopped at offset 2 .* notes has observed up to 5/,
    )
    await commit(group, topic, 6)
    const misspelt = { start: { group: `${group}s` } }
    await expect(applied(topic, { store, consumer: misspelt })).rejects.toThrow('Check its name')
    expect(await applied(topic, { store, consumer })).toEqual([6, 7])
  })

  test('an operator can settle an observer that is ahead in one partition and behind in another', async () => {
    const { topic, store, group } = await scene({ partitions: 2 })
    await produce(topic, [note(0), { value: note(100), partition: 1 }])
    await applied(topic, { store, consumer: { mode: 'observe', handle: undefined } })
    await produce(topic, someNotes(3, 1))
    await commit(group, topic, 3)
    const consumer = { group, start: { group } }

    await expect(applied(topic, { store, consumer })).rejects.toThrow('stopped at offset 0 of partition 1')
    await migrate(topic, { store, consumer, engine: { passOver: true } })
    expect(await applied(topic, { store, consumer })).toEqual([3])
  })
})

describeKafka('Moving to a copy of a topic', () => {
  const engine = { moveLog: true }

  test('under another name leaves decoded events their identities', async () => {
    const [{ topic, store }, copy] = [await scene(), await createTopic()]
    const stream = { decode: plainJson(({ n }) => ({ type: 'Noted', id: n, subject: 'a' })) }
    const records = (count) => range(count).map((n) => JSON.stringify({ n }))
    await produce(topic, records(3))
    await produce(copy, records(4))
    await applied(topic, { store, stream })
    expect(await applied(copy, { store, stream, engine })).toEqual(range(4))
  })

  test('does not apply the history from before the consumer began', async () => {
    const [{ topic, store, group }, copy] = [await scene(), await createTopic()]
    const since = Date.now() - 60_000
    const records = someNotes(5).map((value, n) => ({ value, timestamp: BigInt(since + n) }))
    await produce(topic, records.slice(0, 4))
    await produce(copy, records)
    await commit(group, topic, 2)
    const consumer = { start: { group } }
    await applied(topic, { store, consumer })

    await expect(applied(copy, { store, consumer, engine })).rejects.toThrow('in mid-history')
    const start = { time: new Date(since + 2) }
    expect(await applied(copy, { store, consumer: { start }, engine })).toEqual([2, 3, 4])
  })
})
