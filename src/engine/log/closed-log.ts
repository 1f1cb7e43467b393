import type { Database } from '../database/database.js'
import { EvenkeelError } from '../errors.js'
import type { Stream } from '../event/stream.js'
import { readPlacements } from './placement.js'
import { readEnds } from './read.js'
import type { OpenLog } from './setting.js'

/** The log of an engine that only replays. It reaches no broker, so a copy of a store cannot disturb the original's. */
export async function prepareClosedLog(database: Database, streams: readonly Stream[]): Promise<OpenLog> {
  const names = streams.map(({ name }) => name)
  const onKafka = (await database.transaction((sql) => readPlacements(sql, names))).length > 0
  const refuse = () => Promise.reject(onlyReplays())
  return (store) => ({
    kind: onKafka ? 'kafka' : 'postgresql',
    append: refuse,
    join: refuse,
    // How far Kafka's topics go is not known.
    ends: async () => (onKafka ? [] : store.transaction((sql) => readEnds(sql, names))),
    holds: async () => false,
    async ping() {},
    async close() {},
  })
}

export function onlyReplays(): EvenkeelError {
  return new EvenkeelError('no-intake', 'This process only replays, and takes no events.')
}
