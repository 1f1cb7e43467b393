import { openEmbedded } from '#dist/engine/database/embedded/embedded'
import { openPostgresql } from '#dist/engine/database/postgresql'
import { Store } from '#dist/engine/database/store'
import { createPartitions, postgresqlLog } from '#dist/engine/log/postgresql-log'
import { bytesOf, produce } from './kafka.js'
import { silent } from './stores.js'

/** Appends records to a stream's log past all checks, as another program might. No engine may hold the store. */
export async function appendRaw({ data, database, kafka }, stream, records) {
  if (kafka) return produce(`${kafka.prefix}.${stream}`, records)
  const opened = await (data ? openEmbedded(data, silent) : openPostgresql(database, silent))
  const store = new Store(opened, () => {})
  const partitions = await store.transaction((sql) =>
    createPartitions(sql, [{ name: stream, partitions: 1 }]),
  )
  await postgresqlLog(store, partitions, 1000).append(
    records.map((record) => ({
      stream,
      key: 'one partition',
      identity: '0'.repeat(32),
      value: bytesOf(record),
    })),
  )
  await opened.close()
}
