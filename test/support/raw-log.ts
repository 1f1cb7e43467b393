import { openEmbedded } from '#dist/engine/database/embedded/embedded'
import { openPostgresql } from '#dist/engine/database/postgresql'
import { Store } from '#dist/engine/database/store'
import { createPartitions, postgresqlLog } from '#dist/engine/log/postgresql-log'
import { silent } from './stores.js'

/** Appends records to a stream's log past all checks, as another program might. No engine may hold the store. */
export async function appendRaw({ data, database }, stream, records) {
  const opened = await (data ? openEmbedded(data, silent) : openPostgresql(database, silent))
  const store = new Store(opened, () => {})
  const log = postgresqlLog(store, await store.transaction((sql) => createPartitions(sql, [])), 1000)
  const bytesOf = (record) =>
    Buffer.isBuffer(record) ? record : Buffer.from(JSON.stringify({ specversion: '1.0', ...record }))
  await log.append(
    records.map((record) => ({
      stream,
      key: 'one partition',
      identity: '0'.repeat(32),
      value: bytesOf(record),
    })),
  )
  await opened.close()
}
