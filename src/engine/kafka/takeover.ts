import type { Admin } from '@platformatic/kafka'
import { hasHandler } from '../consumer/consumer.js'
import type { Registered } from '../consumer/registration.js'
import { EvenkeelError } from '../errors.js'
import { type Bookmark, offsetsOf, type Position } from '../log/log.js'
import type { Cluster } from './cluster.js'
import { groupIdOf, protocolOf, readGroupOffsets } from './group-offsets.js'

/** A consumer and one of its streams, as a process starts. */
export interface Starting {
  admin: Admin
  cluster: Cluster
  registered: Registered
  stream: string
  topic: string
  /** Its positions in every topic that the stream has been in. */
  stored: readonly Bookmark[]
  moveLog: boolean
}

/**
 * Where a consumer with `start: { group }` goes on, or undefined for where it is. The old group may have gone on
 * since the last start, as when a deployment migrates first or a change-over is called off.
 */
export async function takeOver(starting: Starting, group: string): Promise<Position[] | undefined> {
  const { admin, cluster, registered, stream, topic, stored, moveLog } = starting
  const { name, token, consumer } = registered
  const ownGroup = groupIdOf(registered, cluster.settings.prefix)
  const shared = group === ownGroup
  const isNew = stored.length === 0
  const begun = stored.some(({ offset, firstOffset }) => offset !== firstOffset)
  if (!isNew && (!hasHandler(consumer) || (begun && !shared))) return undefined
  const refusal = (problem: string) =>
    new EvenkeelError(
      'broker-unsuitable',
      `Consumer ${name} cannot start where the group ${group} left off: ${problem}.`,
    )

  const { members, protocol } = (await admin.describeGroups({ groups: [group] })).get(group) ?? {}
  // A group that is rebalancing names no protocol, and may be this consumer's own.
  const isOwn = shared && (protocol === protocolOf(token) || (!isNew && !protocol))
  // One without a handler only watches, so it may run beside them.
  if (members?.size && !isOwn && hasHandler(consumer)) {
    throw refusal(
      `it has members (${members.size}), and both would apply the same events. Stop them first; one that was killed stays until its session times out`,
    )
  }
  const old = await readGroupOffsets(admin, group, topic, token)
  const { began } = shared ? old : await readGroupOffsets(admin, ownGroup, topic, token)
  if (isNew && old.others.size + began.size === 0)
    throw refusal(`it has no offsets for the topic ${topic}. Check its name`)

  const [storedAt, endOf] = [offsetsOf(stored), offsetsOf(await cluster.offsets('end', [stream]))]
  const places = (await cluster.offsets('start', [stream])).map((oldest) => {
    const where = `partition ${oldest.partition} of ${topic}`
    const [theirs, marked] = [old.others.get(oldest.partition), began.get(oldest.partition)]
    if (theirs !== undefined && theirs > endOf(oldest))
      throw refusal(`its offset in ${where} is past the end, ${endOf(oldest)}`)
    if (isNew) return { ...oldest, offset: theirs ?? marked ?? oldest.offset }

    const ours = Math.max(storedAt(oldest), begun ? 0 : (marked ?? 0))
    if (begun && (theirs ?? 0) > ours && !moveLog) {
      throw refusal(
        `another program has since taken it from offset ${ours} to ${theirs} of ${where}. If that one has handled those records, pass over them with "evenkeel migrate --move-log". To apply them here, remove the consumer's start`,
      )
    }
    // Where the old group has committed nothing, it has finished with nothing.
    const finished = theirs ?? (shared || old.others.size === 0 ? ours : oldest.offset)
    if (!begun && finished < ours) {
      throw refusal(
        `it stopped at offset ${finished} of ${where}, and ${name} is at ${ours} without having handled what lies between. Run the old consumer until it is past that. To do without those records, remove the consumer's start`,
      )
    }
    return { ...oldest, offset: Math.max(ours, theirs ?? 0) }
  })
  return isNew || places.some((place) => place.offset !== storedAt(place)) ? places : undefined
}
