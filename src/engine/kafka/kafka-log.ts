import { Bell } from '../bell.js'
import { readPositions } from '../consumer/positions.js'
import type { Registered } from '../consumer/registration.js'
import type { Sql } from '../database/database.js'
import type { Store } from '../database/store.js'
import { holdLease } from '../log/lease.js'
import type { Log, Membership } from '../log/log.js'
import { isSamePlace, logMoved, placeOnKafka, readPlacements } from '../log/placement.js'
import type { LogSetting } from '../log/setting.js'
import type { Logger } from '../logger.js'
import { shareCalls } from '../shared-calls.js'
import { Appender } from './appender.js'
import type { Cluster } from './cluster.js'
import { unavailable } from './failures.js'
import { Group } from './group.js'
import { groupIdOf } from './group-offsets.js'
import { Reader } from './reader.js'
import { type Question, searchUnread } from './search.js'
import { placementsOf } from './topics.js'
import { Troubles } from './troubles.js'

const WATCH_MS = 1000
const QUESTIONS_AT_ONCE = 1000

/** The log as the topics of a cluster, which it closes in the end. */
export function kafkaLog(store: Store, cluster: Cluster, setting: LogSetting): Log {
  const appender = new Appender(cluster, setting.logger)
  const searchPool = cluster.newPool()
  const search = shareCalls(
    (questions: Question[]) => searchUnread(cluster, searchPool, setting.app.streams, questions),
    QUESTIONS_AT_ONCE,
  )
  const failingTo = (doing: string) => (error: unknown) => Promise.reject(unavailable(doing, error))

  const bell = new Bell()
  let closed = false
  async function watch(): Promise<void> {
    try {
      await cluster.refresh()
      await store.transaction((sql) => followTopics(sql, cluster, setting.logger))
    } catch {
      // Whoever needs the cluster or the store reports its outage.
    }
  }
  const watching = bell.repeat(WATCH_MS, () => !closed, watch)

  return {
    kind: 'kafka',
    append: (records) => appender.append(records),
    ends: () => cluster.offsets('end').catch(failingTo("read the topics' ends")),
    async holds(identity, streams, unreadFrom) {
      const [found] = await search([{ identity, streams, unreadFrom }]).catch(failingTo('search the topics'))
      return found
    },
    join: (consumer, onChange) => join(store, cluster, setting, consumer, onChange),
    async ping() {
      await cluster.refresh().catch(failingTo('reach Kafka'))
      cluster.requireTopics()
    },
    async close() {
      closed = true
      bell.ring()
      await Promise.all([appender.close(), searchPool.close(), cluster.close(), watching])
    },
  }
}

/** Records a topic that was made again, and halts this process if the store has gone to other topics. */
async function followTopics(sql: Sql, cluster: Cluster, logger: Logger): Promise<void> {
  const stored = await readPlacements(sql, [...cluster.topics.keys()])
  for (const place of placementsOf(cluster)) {
    const known = stored.find(({ stream }) => stream === place.stream)
    if (!known || !isSamePlace(known, place)) throw logMoved(place.stream)
    if (place.topicId && place.topicId !== known.topicId) await placeOnKafka(sql, place, logger)
  }
}

async function join(
  store: Store,
  cluster: Cluster,
  { leaseMs, logger }: LogSetting,
  registered: Registered,
  onChange: () => void,
): Promise<Membership> {
  const { name, token, streams } = registered
  const troubles = new Troubles(logger, name)
  // The group spreads the partitions. The lease lets the others free what a frozen member has locked.
  const lease = await holdLease(store, { consumer: name, leaseMs, trouble: troubles.current })
  const group = new Group(cluster, troubles, {
    groupId: groupIdOf(registered, cluster.settings.prefix),
    token,
    streams,
    leaseMs,
    positions: () => store.transaction((sql) => readPositions(sql, [registered])),
    onChange,
  })
  const readers: Reader[] = []
  return {
    partitions: () => group.share(),
    reader(wake) {
      const reader = new Reader(cluster, troubles, wake)
      readers.push(reader)
      return reader.read
    },
    async leave() {
      await Promise.all([group.leave(), ...readers.map((reader) => reader.close())])
      await lease.release()
    },
  }
}
