// Each offset that Evenkeel commits is marked with whose it is and where that consumer began. A store that is
// restored from a backup would otherwise take its own later offsets for the place to begin, and skip all before them.

import { type Admin, type Connection, type Consumer, offsetCommitV8 } from '@platformatic/kafka'
import type { Registered } from '../consumer/registration.js'
import { groupBy } from '../group-by.js'
import { onceSettled } from './failures.js'

/** What a group holds for one topic, by partition. A partition is in one of the two at most. */
export interface GroupOffsets {
  /** The offsets that another program committed. */
  others: Map<number, number>
  /** Where this consumer began, by its own commits. */
  began: Map<number, number>
}

export interface Commit {
  topic: string
  partition: number
  offset: number
  firstOffset: number
}

export function groupIdOf({ name, consumer }: Registered, prefix: string): string {
  return consumer.group ?? `${prefix}.${name}`
}

export function protocolOf(token: string): string {
  return `evenkeel-${token}`
}

const markOf = (token: string): string => `${protocolOf(token)} began at `

/** The client's own commit cannot carry a mark. */
export async function commitOffsets(
  coordinator: Connection,
  { groupId, generationId, memberId }: Consumer,
  token: string,
  commits: readonly Commit[],
): Promise<void> {
  const topics = [...groupBy(commits, ({ topic }) => topic)].map(([name, inTopic]) => ({
    name,
    partitions: inTopic.map(({ partition, offset, firstOffset }) => ({
      partitionIndex: partition,
      committedOffset: BigInt(offset),
      committedLeaderEpoch: -1,
      committedMetadata: `${markOf(token)}${firstOffset}`,
    })),
  }))
  await offsetCommitV8.api.async(coordinator, groupId, generationId, memberId ?? '', null, topics)
}

export async function readGroupOffsets(
  admin: Admin,
  group: string,
  topic: string,
  token: string,
): Promise<GroupOffsets> {
  const [found] = await onceSettled(() =>
    admin.listConsumerGroupOffsets({ groups: [group], requireStable: true }),
  )
  const mark = markOf(token)
  const offsets: GroupOffsets = { others: new Map(), began: new Map() }
  const partitions = found?.topics.find(({ name }) => name === topic)?.partitions ?? []
  for (const { partitionIndex, committedOffset, metadata } of partitions) {
    if (metadata?.startsWith(mark)) offsets.began.set(partitionIndex, Number(metadata.slice(mark.length)))
    else if (committedOffset >= 0) offsets.others.set(partitionIndex, Number(committedOffset))
  }
  return offsets
}
