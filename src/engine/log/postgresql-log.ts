import type { Sql } from '../database/database.js'
import type { Store } from '../database/store.js'
import type { Stream } from '../event/stream.js'
import { appendChunks, packAddition } from './append.js'
import { intoChunks } from './chunks.js'
import type { Log, Partition, Position } from './log.js'
import { countMembers, joinGroup } from './membership.js'
import { holdsIdentity, readEnds, readSlices } from './read.js'

/** Makes the partitions of new streams, and lists them all. A stored stream keeps the number that it has. */
export async function createPartitions(sql: Sql, streams: readonly Stream[]): Promise<Partition[]> {
  for (const { name, partitions } of streams) {
    await sql`
      insert into evenkeel.log_partitions (stream, partition)
      select ${name}, generate_series(0, ${partitions}::int - 1)
      where not exists (select from evenkeel.log_partitions where stream = ${name})`
  }
  return (await readEnds(sql)).map(({ stream, partition }) => ({ stream, partition }))
}

/** The log as tables of the store. */
export function postgresqlLog(store: Store, partitions: readonly Partition[], leaseMs: number): Log {
  const counts = new Map<string, number>()
  for (const { stream } of partitions) counts.set(stream, (counts.get(stream) ?? 0) + 1)

  return {
    async append(records) {
      const { additions, additionOf } = intoChunks(records, counts)
      const packed = additions.map(packAddition)
      const offsets = await store.transaction((sql) => appendChunks(sql, packed))
      for (const stream of new Set(additions.map(({ stream }) => stream)))
        store.hints.send(`appended:${stream}`)
      const ends = new Map(
        additions.map((added, index) => [
          added,
          { stream: added.stream, partition: added.partition, offset: offsets[index] },
        ]),
      )
      return additionOf.map((added) => ends.get(added) as Position)
    },
    ends: () => store.transaction(readEnds),
    read: (from, limit) => store.transaction((sql) => readSlices(sql, from, limit)),
    holds: (identity, from) => store.transaction((sql) => holdsIdentity(sql, identity, from)),
    join: (consumer, streams, onChange) =>
      joinGroup(store, {
        consumer,
        partitions: partitions.filter(({ stream }) => streams.includes(stream)),
        leaseMs,
        onChange,
      }),
    workers: () => store.transaction(countMembers),
  }
}
