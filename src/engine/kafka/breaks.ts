import { type Bookmark, type Break, partitionName } from '../log/log.js'
import type { Cluster, Where } from './cluster.js'
import type { Fetched } from './fetch.js'

/** Why the broker has nothing at a position, and where to go on. Undefined if the partition itself is gone. */
export async function findBreak(
  cluster: Cluster,
  topic: string,
  at: Bookmark,
  diverges: Fetched['diverges'],
): Promise<Break | undefined> {
  const find = async (where: Where) =>
    (await cluster.offsets(where, [at.stream])).find((one) => partitionName(one) === partitionName(at))
      ?.offset
  const [start, end] = await Promise.all([find('start'), find('end')])
  if (start === undefined || end === undefined) return undefined
  if (at.offset < start) return { kind: 'expired', topic, at, resume: { offset: start, leaderEpoch: -1 } }
  if (diverges && diverges.offset <= at.offset) return { kind: 'truncated', topic, at, resume: diverges }

  // With no word of where the logs part, all is read again. But the inbox knows nothing from before the consumer began.
  const offset = Math.max(start, Math.min(at.firstOffset, end))
  const leaderEpoch = await cluster.epochBefore({ ...at, offset })
  return { kind: 'truncated', topic, at, resume: { offset, leaderEpoch } }
}
