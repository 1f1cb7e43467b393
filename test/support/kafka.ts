// What a test does to a broker as another program would, past the engine.

import { randomUUID } from 'node:crypto'
import { Admin, Producer } from '@platformatic/kafka'
import { expect, onTestFinished } from 'vitest'
import '#dist/engine/kafka/client'
import { caughtUp, notesApp, notesStream, seen } from './notes-app.mjs'
import { kafkaAddress, kafkaStore, start } from './stores.js'

const optionsFor = (address) => ({
  clientId: 'test',
  bootstrapBrokers: [address],
  retries: 50,
  retryDelay: 100,
})

export function admin(address = kafkaAddress) {
  const client = new Admin(optionsFor(address))
  onTestFinished(() => client.close())
  return client
}

export function producer(options = {}, address = kafkaAddress) {
  const client = new Producer({ ...optionsFor(address), idempotent: true, ...options })
  onTestFinished(() => client.close())
  return client
}

/** An event as its JSON, and text or bytes as they are. */
export function bytesOf(value) {
  if (value === null || value === undefined) return undefined
  return Buffer.from(value.constructor === Object ? JSON.stringify({ specversion: '1.0', ...value }) : value)
}

/** Each is a value, or `{ value, key, headers, partition, timestamp }`. The default partition is 0. */
export function messages(topic, records) {
  return records.map((record) => {
    const { value, key, headers = {}, ...rest } = Object.hasOwn(record, 'value') ? record : { value: record }
    const pairs = Object.entries(headers).map(([name, text]) => [Buffer.from(name), Buffer.from(text)])
    return { topic, partition: 0, key: bytesOf(key), value: bytesOf(value), headers: new Map(pairs), ...rest }
  })
}

export async function produce(topic, records, address = kafkaAddress) {
  await producer({}, address).send({ messages: messages(topic, records) })
}

/** Resolves with the name once every partition has a leader. */
export async function createTopic(
  { topic = `topic-${randomUUID()}`, partitions = 1, configs = {} } = {},
  address = kafkaAddress,
) {
  const settings = Object.entries(configs).map(([name, value]) => ({ name, value: String(value) }))
  await admin(address).createTopics({ topics: [topic], partitions, replicas: 1, configs: settings })
  await untilLed(topic, partitions, address)
  return topic
}

export async function untilLed(topic, partitions, address = kafkaAddress) {
  await expect.poll(() => endsOf(topic, partitions, address).catch(() => [])).toHaveLength(partitions)
}

export async function endsOf(topic, count, address = kafkaAddress) {
  const partitions = Array.from({ length: count }, (_, partitionIndex) => ({
    partitionIndex,
    timestamp: -1n,
  }))
  const client = new Admin({ ...optionsFor(address), retries: 0 })
  const [found] = await client
    .listOffsets({ topics: [{ name: topic, partitions }] })
    .finally(() => client.close())
  return found.partitions
    .toSorted((a, b) => a.partitionIndex - b.partitionIndex)
    .map(({ offset }) => Number(offset))
}

export async function deleteTopic(topic) {
  const client = admin()
  await client.deleteTopics({ topics: [topic] })
  await expect.poll(() => client.listTopics()).not.toContain(topic)
}

/** Commits an offset in partition 0, as a group's own consumer would. */
export async function commit(groupId, name, offset) {
  await admin().alterConsumerGroupOffsets({
    groupId,
    topics: [{ name, partitionOffsets: [{ partition: 0, offset: BigInt(offset) }] }],
  })
}

/** A group's committed offsets in a topic, by partition. */
export async function committed(client, group, topic) {
  const [{ topics }] = await client.listConsumerGroupOffsets({ groups: [group] })
  const partitions = topics.find(({ name }) => name === topic)?.partitions ?? []
  return partitions
    .toSorted((a, b) => a.partitionIndex - b.partitionIndex)
    .map((one) => Number(one.committedOffset))
}

/** How many partitions each member of a group has, fewest first. */
export async function sharesOf(client, group) {
  const { members } = (await client.describeGroups({ groups: [group] })).get(group)
  const count = ({ assignments }) =>
    [...(assignments?.values() ?? [])].flatMap(({ partitions }) => partitions).length
  return [...members.values()].map(count).sort((a, b) => a - b)
}

/** An engine of the notes consumer on a topic that another program writes. */
export async function readingTopic(topic, { stream, consumer, after, engine, store } = {}) {
  const app = notesApp(after, {
    streams: [notesStream({ topic, ...stream })],
    start: 'earliest',
    ...consumer,
  })
  return start(app, { ...(store ?? (await kafkaStore())), ...engine })
}

/** Runs an engine until it has caught up, and gives all that its store has applied. */
export async function applied(topic, options) {
  const engine = await readingTopic(topic, options)
  await caughtUp(engine)
  const numbers = await seen(engine)
  await engine.stop()
  return numbers
}

/** Opens that engine's store and closes it, as `evenkeel migrate` does. */
export async function migrate(topic, { engine, ...options }) {
  await (await readingTopic(topic, { ...options, engine: { ...engine, consume: false } })).stop()
}

export const topicOf = ({ kafka }, name = 'notes') => `${kafka.prefix}.${name}`
