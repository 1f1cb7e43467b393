import { expect, test } from 'vitest'
import { admin, createTopic, produce, topicOf } from '../support/kafka.js'
import { caughtUp, note, notesApp, range, seen, send, version, versionedApp } from '../support/notes-app.mjs'
import { evenkeel, flags } from '../support/processes.js'
import { describeKafka, embeddedStore, kafkaStore, start } from '../support/stores.js'

describeKafka('Moving the log', () => {
  test('to Kafka waits for the old one to be drained, then keeps the inbox and the parked keys', async () => {
    const store = await kafkaStore()
    const { database } = store
    const old = await start(versionedApp(), { database, consume: false })
    await old.publish([1, 2, 4].map((v) => version(v)))
    await expect(start(versionedApp(), store)).rejects.toThrow('has unread events: 3 for notes')
    expect(await admin().listTopics()).not.toContain(topicOf(store))

    await old.consume()
    await caughtUp(old)
    await expect(start(versionedApp(), { ...store, upgrade: false })).rejects.toThrow(
      'has its log in PostgreSQL',
    )
    const engine = await start(versionedApp(), store)
    await expect(old.publish([version(5)])).rejects.toMatchObject({ code: 'log-moved' })
    expect(await old.halted).toMatchObject({ code: 'log-moved' })

    expect(await send(engine, ...[2, 3, 5].map((v) => version(v)))).toEqual(Array(3).fill('applied'))
    expect(await seen(engine)).toEqual([1, 2, 3, 4, 5])
    expect(await engine.status()).toMatchObject({ lag: 0, alerts: [] })
  })

  test('to Kafka under load leaves no acknowledged event behind', async () => {
    const store = await kafkaStore()
    const old = await start(notesApp(), { database: store.database })
    let acknowledged = 0
    const load = (async () => {
      for (;;) await old.publish([note(acknowledged)], { waitMs: 1000 }).then(() => acknowledged++)
    })().catch(({ code }) => code)
    await expect.poll(() => acknowledged).toBeGreaterThan(5)

    let engine = null
    while (!engine)
      engine = await start(notesApp(), store).catch(
        (error) => expect(error.code).toBe('log-elsewhere') && null,
      )
    expect(await load).toBe('log-moved')
    expect(await seen(engine)).toEqual(range(acknowledged))
  })

  test('away from its topics takes an explicit step, which is on record and halts those left behind', async () => {
    const store = await kafkaStore()
    const { database } = store
    const elsewhere = { database, kafka: (await kafkaStore()).kafka }
    const first = await start(notesApp(), store)
    await send(first, note(1))
    await expect(start(notesApp(), { database })).rejects.toThrow('Name the brokers with --kafka')
    await expect(start(notesApp(), elsewhere)).rejects.toThrow('Check --kafka and --kafka-prefix')

    // The oldest records of a topic that is moved to were never this consumer's, so they are no loss.
    const topic = await createTopic({ topic: topicOf(elsewhere) })
    await produce(topic, [note(0)])
    await admin().deleteRecords({ topics: [{ name: topic, partitions: [{ partition: 0, offset: 1n }] }] })
    const second = await start(notesApp(), { ...elsewhere, moveLog: true })
    expect(await first.halted).toMatchObject({ code: 'log-moved' })
    expect(await send(second, note(1), note(2))).toEqual(['applied', 'applied'])
    const third = await start(notesApp(), { database, moveLog: true })
    expect(await second.halted).toMatchObject({ code: 'log-moved' })
    await send(third, note(2), note(3))
    expect(await seen(third)).toEqual([1, 2, 3])
    expect((await third.losses.list()).map(({ topic }) => topic)).toEqual([
      topicOf(elsewhere),
      topicOf(store),
    ])
  })

  test('is not done by a variable to a directory that was typed, and is by an option', {
    tags: 'slow',
  }, async () => {
    const [store, { kafka }] = [await embeddedStore(), await kafkaStore()]
    const env = { EVENKEEL_KAFKA: kafka.brokers, EVENKEEL_KAFKA_PREFIX: kafka.prefix }
    const logOf = async (place) =>
      JSON.parse((await evenkeel(['status', '--json', ...flags(place)], { env })).stdout).log
    expect(await logOf(store)).toBe('postgresql')
    expect(await evenkeel(['migrate', ...flags({ ...store, kafka })])).toMatchObject({ code: 0 })
    expect(await logOf({ ...store, kafka })).toBe('kafka')
  })
})
