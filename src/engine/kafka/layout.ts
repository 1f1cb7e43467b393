import { type metadataV12, ProtocolError } from '@platformatic/kafka'
import type { Partition } from '../log/log.js'
import type { Address } from './options.js'

export interface TopicPartition extends Partition {
  topic: string
  /** Undefined while it has none. */
  leader: Address | undefined
  leaderEpoch: number
}

/** What the cluster said of itself and of the app's topics, at one moment. */
export interface Layout {
  clusterId: string
  /** By id. */
  brokers: Map<number, Address>
  partitions: TopicPartition[]
  /** Why a stream has no partitions here. */
  missing: Map<string, Error>
}

export function readLayout(
  response: metadataV12.MetadataResponse,
  topics: ReadonlyMap<string, string>,
): Layout {
  const brokers = new Map(response.brokers.map(({ nodeId, host, port }) => [nodeId, { host, port }]))
  const layout: Layout = {
    clusterId: response.clusterId ?? '',
    brokers,
    partitions: [],
    missing: new Map(),
  }
  for (const [stream, topic] of topics) {
    const { errorCode, topicId, partitions } = response.topics.find(
      ({ name }) => name === topic,
    ) as metadataV12.MetadataResponseTopic
    if (errorCode !== 0) layout.missing.set(stream, new ProtocolError(errorCode))
    for (const { partitionIndex, leaderId, leaderEpoch } of partitions.sort(
      (a, b) => a.partitionIndex - b.partitionIndex,
    ))
      layout.partitions.push({
        stream,
        topic,
        topicId,
        partition: partitionIndex,
        leader: brokers.get(leaderId),
        leaderEpoch,
      })
  }
  return layout
}
