import { createPositions } from '../consumer/positions.js'
import type { Registered } from '../consumer/registration.js'
import type { Sql } from '../database/database.js'
import { type Store, setUp } from '../database/store.js'
import type { Stream } from '../event/stream.js'
import { appendChunks, packAddition } from './append.js'
import { intoChunks } from './chunks.js'
import { holdLease } from './lease.js'
import { type Log, type Membership, type Partition, type Position, pastSlices } from './log.js'
import { placeInPostgresql } from './placement.js'
import { holdsIdentity, readEnds, readSlices } from './read.js'
import type { LogSetting, OpenLog } from './setting.js'

export function preparePostgresqlLog(setting: LogSetting): Promise<OpenLog> {
  const { app, consumers, database, leaseMs } = setting
  return setUp(database, async (sql) => {
    await placeInPostgresql(sql, app.streams, setting)
    const partitions = await createPartitions(sql, app.streams)
    for (const { id, streams } of consumers) {
      const starts = inStreams(partitions, streams).map((partition) => ({ ...partition, offset: 0 }))
      await createPositions(sql, id, starts)
    }
    return (store) => postgresqlLog(store, partitions, leaseMs)
  })
}

/** Makes the partitions of new streams, and lists those of each stream given. A stored stream keeps the number that it has. */
export async function createPartitions(sql: Sql, streams: readonly Stream[]): Promise<Partition[]> {
  for (const { name, partitions } of streams) {
    await sql`
      insert into evenkeel.log_partitions (stream, partition)
      select ${name}, generate_series(0, ${partitions}::int - 1)
      where not exists (select from evenkeel.log_partitions where stream = ${name})`
  }
  const names = streams.map(({ name }) => name)
  return (await readEnds(sql, names)).map(({ offset, ...partition }) => partition)
}

/** The log as tables of the store. An append is one transaction, so it stores all of its records or none. */
export function postgresqlLog(store: Store, partitions: readonly Partition[], leaseMs: number): Log {
  const counts = new Map<string, number>()
  for (const { stream } of partitions) counts.set(stream, (counts.get(stream) ?? 0) + 1)

  return {
    kind: 'postgresql',
    async append(records) {
      const { additions, additionOf } = intoChunks(records, counts)
      const packed = additions.map(packAddition)
      const offsets = await store.transaction((sql) => appendChunks(sql, packed))
      for (const stream of new Set(additions.map(({ stream }) => stream)))
        store.hints.send(`appended:${stream}`)
      const ends = new Map(
        additions.map((added, index) => [
          added,
          { stream: added.stream, partition: added.partition, topicId: '', offset: offsets[index] },
        ]),
      )
      return additionOf.map((added) => ends.get(added) as Position)
    },
    ends: () => store.transaction((sql) => readEnds(sql, [...counts.keys()])),
    holds(identity, streams, unreadFrom) {
      const from = inStreams(partitions, streams).map((partition) => ({
        ...partition,
        offset: unreadFrom(partition),
      }))
      return store.transaction((sql) => holdsIdentity(sql, identity, from))
    },
    join: (consumer, onChange) =>
      join(store, consumer, inStreams(partitions, consumer.streams), leaseMs, onChange),
    async ping() {},
    async close() {},
  }
}

function inStreams(partitions: readonly Partition[], streams: readonly string[]): Partition[] {
  return partitions.filter(({ stream }) => streams.includes(stream))
}

async function join(
  store: Store,
  { name: consumer, streams }: Registered,
  partitions: readonly Partition[],
  leaseMs: number,
  onChange: () => void,
): Promise<Membership> {
  const lease = await holdLease(store, { consumer, leaseMs, onChange })
  const listening: (() => void)[] = []
  return {
    // Every member reckons the same shares from the same list, so there is no leader.
    partitions() {
      const members = lease.members()
      return partitions.filter(({ partition }) => partition % members.length === members.indexOf(store.id))
    },
    reader(wake) {
      listening.push(...streams.map((stream) => store.hints.listen(`appended:${stream}`, wake)))
      return async (from, limit, underWay) => ({
        slices:
          from.length > 0
            ? await store.transaction((sql) => readSlices(sql, pastSlices(from, underWay), limit), {
                readOnly: true,
              })
            : [],
        breaks: [],
      })
    },
    async leave() {
      for (const stopListening of listening) stopListening()
      await lease.release()
    },
  }
}
