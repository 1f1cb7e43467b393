import type { Admin } from '@platformatic/kafka'
import { EvenkeelError } from '../errors.js'
import type { Stream } from '../event/stream.js'
import type { Placement } from '../log/placement.js'
import type { Logger } from '../logger.js'
import type { Cluster } from './cluster.js'
import { answered, causeOf, onceSettled } from './failures.js'

const RETENTION_DAYS = 30

/** Where each stream is, by the cluster's last word. The id of a topic that is missing is empty. */
export function placementsOf({ topics, layout }: Cluster): Placement[] {
  return [...topics].map(([stream, topic]) => ({
    stream,
    clusterId: layout.clusterId,
    topic,
    topicId: layout.partitions.find((partition) => partition.stream === stream)?.topicId ?? '',
  }))
}

/** Whatever the cluster's defaults, an acknowledged event survives the loss of a broker, where there is another. */
function topicSettings(brokers: number): {
  replicas: number
  configs: Record<string, string | number>
} {
  const replicas = Math.min(3, brokers)
  return {
    replicas,
    configs: {
      'min.insync.replicas': Math.min(2, replicas),
      'unclean.leader.election.enable': 'false',
      'message.timestamp.type': 'LogAppendTime',
      'cleanup.policy': 'delete',
      'retention.ms': RETENTION_DAYS * 86_400_000,
      'retention.bytes': -1,
      'max.message.bytes': 1024 * 1024 + 12,
    },
  }
}

/** Makes the missing topics of the streams that name none. A topic that is named must exist: it may be misspelt. */
export async function createTopics(
  admin: Admin,
  cluster: Cluster,
  streams: readonly Stream[],
  logger: Logger,
): Promise<void> {
  const { brokers, missing } = cluster.layout
  const absent = streams.filter(({ name }) => answered(missing.get(name), 'UNKNOWN_TOPIC_OR_PARTITION'))
  const named = absent.find(({ topic }) => topic !== undefined)
  if (named)
    throw new EvenkeelError(
      'broker-unsuitable',
      `Stream ${named.name} names the topic ${named.topic}, which does not exist.`,
    )

  const { replicas, configs } = topicSettings(brokers.size)
  for (const { name, partitions } of absent) {
    const topic = cluster.topics.get(name) as string
    try {
      await admin.createTopics({
        topics: [topic],
        partitions,
        replicas,
        configs: Object.entries(configs).map(([name, value]) => ({ name, value: String(value) })),
      })
      logger.info({ topic, partitions, replicas }, 'Made a topic')
    } catch (error) {
      // Another process was first.
      if (answered(error, 'TOPIC_ALREADY_EXISTS')) continue
      const message = `Cannot make the topic ${topic}: ${causeOf(error)}. Make it yourself, and start again.`
      throw new EvenkeelError('broker-unsuitable', message, { cause: error })
    }
  }
  // The brokers learn of a new topic a moment after it is made.
  for (const { name } of absent) {
    await onceSettled(async () => {
      const cause = (await cluster.refresh()).missing.get(name)
      if (cause) throw cause
    })
  }
}
