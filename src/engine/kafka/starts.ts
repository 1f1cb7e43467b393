import type { Admin } from '@platformatic/kafka'
import { hasHandler } from '../consumer/consumer.js'
import type { FirstPosition, StoredPosition } from '../consumer/positions.js'
import type { Registered } from '../consumer/registration.js'
import { type Start, startMs } from '../consumer/start.js'
import { EvenkeelError } from '../errors.js'
import type { Stream } from '../event/stream.js'
import { offsetsOf, type Position } from '../log/log.js'
import type { Cluster } from './cluster.js'
import { groupIdOf, readGroupOffsets } from './group-offsets.js'
import { hasBegun, type Starting, takeOver } from './takeover.js'

/** Where a consumer begins in each partition of one topic. */
export interface Beginning {
  consumerId: number
  first: FirstPosition[]
  /** The positions that it was worked out from, and takes the place of. */
  replaces: readonly Position[]
  /** False if the consumer began earlier, and only passes over records. */
  begins: boolean
}

/** For each consumer and stream that has yet to begin, or begins anew. */
export async function findStarts(
  admin: Admin,
  cluster: Cluster,
  consumers: readonly Registered[],
  positions: readonly StoredPosition[],
  { moveLog, passOver }: { moveLog: boolean; passOver: boolean },
): Promise<Beginning[]> {
  const beginnings: Beginning[] = []
  for (const registered of consumers) {
    const { id: consumerId, consumer } = registered
    for (const definition of consumer.streams) {
      const { name: stream } = definition
      const topic = cluster.topics.get(stream) as string
      const { topicId } = cluster.layout.partitions.find((one) => one.stream === stream) ?? {}
      const stored = positions.filter(
        (one) => one.consumerId === consumerId && one.stream === stream && one.topicId !== '',
      )
      const inTopic = stored.filter((one) => one.topicId === topicId)
      const starting = { admin, cluster, registered, stream, topic, stored, inTopic, passOver }
      const start = stored.length === 0 ? declaredStart(registered, definition) : consumer.start

      let places: Position[] | undefined
      if (moveLog && stored.length > 0 && inTopic.length === 0) places = await afterMove(starting)
      else if (typeof start === 'object' && 'group' in start) places = await takeOver(starting, start.group)
      else if (start && stored.length === 0) places = await placesOf(starting, start)
      if (!places) continue

      const first: FirstPosition[] = []
      for (const place of places) first.push({ ...place, leaderEpoch: await cluster.epochBefore(place) })
      beginnings.push({ consumerId, first, replaces: inTopic, begins: !hasBegun(starting) })
    }
  }
  return beginnings
}

function declaredStart({ name, consumer }: Registered, { topic }: Stream): Start {
  if (consumer.start) return consumer.start
  if (topic === undefined) return 'earliest'
  throw new EvenkeelError(
    'invalid-definition',
    `Consumer ${name} is new to the topic ${topic}, and must say where to start: 'earliest', 'latest', { time } or { group }.`,
  )
}

/** The new topic may be a copy of the old. The inbox drops what was applied, but knows nothing from before that. */
async function afterMove(starting: Starting): Promise<Position[]> {
  const { cluster, registered, stream, topic, stored } = starting
  const { name, consumer } = registered
  const { start } = consumer
  const oldest = await cluster.offsets('start', [stream])
  const hasAll = !('group' in Object(start)) && stored.every(({ firstOffset }) => firstOffset === 0)
  if (hasAll || !hasHandler(consumer)) return oldest
  const endOf = offsetsOf(await cluster.offsets('end', [stream]))
  if (start === 'earliest' || oldest.every((place) => place.offset === endOf(place))) return oldest
  if (typeof start === 'object' && 'time' in start) return placesOf(starting, start)
  throw new EvenkeelError(
    'broker-unsuitable',
    `Consumer ${name} joined stream ${stream} in mid-history, and the topic ${topic} may hold records from before that, which it would apply. Give it a start of { time }, for when the producers were stopped, or 'earliest' if all of that topic is for it.`,
  )
}

async function placesOf(
  { admin, cluster, registered, stream, topic }: Starting,
  start: Exclude<Start, { group: string }>,
): Promise<Position[]> {
  if (start === 'earliest') return cluster.offsets('start', [stream])
  // Before any open transaction, whose records are yet to be committed.
  const latest = await cluster.offsets('stable', [stream])
  if (start === 'latest') {
    const group = groupIdOf(registered, cluster.settings.prefix)
    const { began } = await readGroupOffsets(admin, group, topic, registered.token)
    return latest.map((end) => ({ ...end, offset: began.get(end.partition) ?? end.offset }))
  }
  const ms = startMs(start.time)
  if (ms > Date.now()) {
    throw new EvenkeelError(
      'invalid-definition',
      `Consumer ${registered.name} cannot start at ${new Date(ms).toISOString()}, which is still to come. Start it after that time.`,
    )
  }
  const found = offsetsOf(await cluster.offsets(ms, [stream]))
  return latest.map((end) => (found(end) < 0 ? end : { ...end, offset: found(end) }))
}
