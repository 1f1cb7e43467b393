import type { Admin } from '@platformatic/kafka'
import type { FirstPosition, StoredPosition } from '../consumer/positions.js'
import type { Registered } from '../consumer/registration.js'
import { type Start, startMs } from '../consumer/start.js'
import { EvenkeelError } from '../errors.js'
import type { Stream } from '../event/stream.js'
import { offsetsOf, type Position } from '../log/log.js'
import type { Cluster } from './cluster.js'
import { protocolOf } from './group.js'

/** Where a consumer begins in each partition of one topic. */
export interface Beginning {
  consumerId: number
  first: FirstPosition[]
  /** It replaces positions that the consumer was given before, and has not used. */
  revised: boolean
}

/** For each consumer and stream that has yet to begin. */
export async function findStarts(
  admin: Admin,
  cluster: Cluster,
  consumers: readonly Registered[],
  stored: readonly StoredPosition[],
  moveLog: boolean,
): Promise<Beginning[]> {
  const beginnings: Beginning[] = []
  for (const registered of consumers) {
    const { id: consumerId, consumer } = registered
    for (const stream of consumer.streams) {
      const own = stored.filter(
        (one) => one.consumerId === consumerId && one.stream === stream.name && one.topicId !== '',
      )
      // The old group may have gone on since, as when a deployment migrates first or a change-over is called off.
      const revised =
        own.length > 0 &&
        'group' in Object(consumer.start) &&
        own.every((one) => one.offset === one.firstOffset)
      const start = own.length === 0 || revised ? declaredStart(registered, stream) : moveLog && 'earliest'
      if (!start) continue
      const places =
        typeof start === 'object' && 'group' in start
          ? await whereGroupLeftOff(admin, cluster, registered, stream, { ...start, revised })
          : await placesOf(cluster, stream, start)
      const first: FirstPosition[] = []
      for (const place of places) first.push({ ...place, leaderEpoch: await cluster.epochBefore(place) })
      beginnings.push({ consumerId, first, revised })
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

async function placesOf(
  cluster: Cluster,
  { name }: Stream,
  start: Exclude<Start, { group: string }>,
): Promise<Position[]> {
  if (start === 'earliest') return cluster.offsets('start', [name])
  // Before any open transaction, whose records are yet to be committed.
  const latest = await cluster.offsets('stable', [name])
  if (start === 'latest') return latest
  const found = offsetsOf(await cluster.offsets(startMs(start.time), [name]))
  return latest.map((end) => (found(end) < 0 ? end : { ...end, offset: found(end) }))
}

async function whereGroupLeftOff(
  admin: Admin,
  cluster: Cluster,
  { name, token, consumer }: Registered,
  stream: Stream,
  { group, revised }: { group: string; revised: boolean },
): Promise<Position[]> {
  const topic = cluster.topics.get(stream.name)
  const refusal = (problem: string) =>
    new EvenkeelError(
      'broker-unsuitable',
      `Consumer ${name} cannot start where the group ${group} left off: ${problem}.`,
    )

  const { members, protocol } = (await admin.describeGroups({ groups: [group] })).get(group) ?? {}
  // A group that is rebalancing names no protocol, and may be this consumer's own.
  const isOwn = consumer.group === group && (protocol === protocolOf(token) || (revised && !protocol))
  // One without a handler only watches, so it may run beside them.
  if (members?.size && !isOwn && (consumer.handle || consumer.handleBatch)) {
    throw refusal(
      `it has members (${members.size}), and both would apply the same events. Stop them first; one that was killed stays until its session times out`,
    )
  }
  const [committed] = await admin.listConsumerGroupOffsets({ groups: [group], requireStable: true })
  const offsets = new Map(
    committed?.topics
      .find((one) => one.name === topic)
      ?.partitions.filter(({ committedOffset }) => committedOffset >= 0)
      .map(({ partitionIndex, committedOffset }) => [partitionIndex, Number(committedOffset)]),
  )
  if (offsets.size === 0 && revised) return []
  if (offsets.size === 0) throw refusal(`it has no offsets for the topic ${topic}. Check its name`)
  const beyond = (await cluster.offsets('end', [stream.name])).find(
    (end) => (offsets.get(end.partition) ?? 0) > end.offset,
  )
  if (beyond)
    throw refusal(`its offset in partition ${beyond.partition} of ${topic} is past the end, ${beyond.offset}`)
  // Where it has committed nothing, it has finished with nothing.
  const starts = await cluster.offsets('start', [stream.name])
  return starts.map((first) => ({ ...first, offset: offsets.get(first.partition) ?? first.offset }))
}
