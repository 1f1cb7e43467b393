import type { Admin } from '@platformatic/kafka'
import { hasHandler } from '../consumer/consumer.js'
import type { StoredPosition } from '../consumer/positions.js'
import type { Registered } from '../consumer/registration.js'
import { EvenkeelError } from '../errors.js'
import { offsetsOf, type Position } from '../log/log.js'
import { CLIENT_ID } from './client.js'
import type { Cluster } from './cluster.js'
import { groupIdOf, protocolOf, readGroupOffsets } from './group-offsets.js'

const PASS_OVER = 'run "evenkeel migrate --pass-over" with the same options'

/** A consumer and one of its streams, as a process starts. */
export interface Starting {
  admin: Admin
  cluster: Cluster
  registered: Registered
  stream: string
  topic: string
  /** Its positions in every topic that the stream has been in. */
  stored: readonly StoredPosition[]
  /** Those of them in the topic that it is in now. */
  inTopic: readonly StoredPosition[]
  passOver: boolean
}

/** Whether the consumer is past its beginning, and has had a handler since it last observed this topic. */
export function hasBegun({ stored, inTopic }: Starting): boolean {
  const handled = stored.some(({ offset, firstOffset, observed }) => offset !== firstOffset && !observed)
  return handled && !inTopic.some(({ observed }) => observed)
}

/**
 * Where a consumer with `start: { group }` goes on, or undefined for where it is. The old group may have gone on
 * since the last start, as when a deployment migrates first or a change-over is called off.
 */
export async function takeOver(starting: Starting, group: string): Promise<Position[] | undefined> {
  const { admin, cluster, registered, stream, topic, stored, inTopic, passOver } = starting
  const { name, token, consumer } = registered
  const ownGroup = groupIdOf(registered, cluster.settings.prefix)
  const shared = group === ownGroup
  const isNew = stored.length === 0
  const hasObserved = inTopic.some(({ observed }) => observed)
  const begun = hasBegun(starting)
  if (!isNew && (!hasHandler(consumer) || (begun && !shared))) return undefined
  const refusal = (problem: string) =>
    new EvenkeelError(
      'broker-unsuitable',
      `Consumer ${name} cannot start where the group ${group} left off: ${problem}.`,
    )

  // One without a handler only watches, so it may run beside them.
  const strangers = hasHandler(consumer) ? await countStrangers(admin, group, shared ? token : undefined) : 0
  if (strangers > 0) {
    throw refusal(
      `it has members (${strangers}), and both would apply the same events. Stop them first; one that was killed stays until its session times out`,
    )
  }
  const old = await readGroupOffsets(admin, group, topic, token)
  const { began } = shared ? old : await readGroupOffsets(admin, ownGroup, topic, token)
  // Once they have been followed, they may expire.
  if ((isNew || hasObserved) && old.others.size + old.began.size === 0)
    throw refusal(`it has no offsets for the topic ${topic}. Check its name`)

  const [storedAt, endOf] = [offsetsOf(stored), offsetsOf(await cluster.offsets('end', [stream]))]
  const places = (await cluster.offsets('start', [stream])).map((oldest) => {
    const where = `partition ${oldest.partition} of ${topic}`
    const [theirs, marked] = [old.others.get(oldest.partition), began.get(oldest.partition)]
    if (theirs !== undefined && theirs > endOf(oldest))
      throw refusal(`its offset in ${where} is past the end, ${endOf(oldest)}`)
    if (isNew) return { ...oldest, offset: theirs ?? marked ?? oldest.offset }

    const ours = storedAt(oldest)
    if (begun && (theirs ?? 0) > ours && !passOver) {
      throw refusal(
        `another program has since taken it from offset ${ours} to ${theirs} of ${where}. If that one has handled those records, ${PASS_OVER}. To apply them here, remove the consumer's start`,
      )
    }
    // Where the old group has committed nothing, it has finished with nothing.
    const finished = theirs ?? old.began.get(oldest.partition) ?? oldest.offset
    if (hasObserved && finished < ours && !passOver) {
      throw refusal(
        `it stopped at offset ${finished} of ${where}, and ${name} has observed up to ${ours}, so neither would handle what lies between. Run the old consumer until it is past that or, to do without those records, ${PASS_OVER}`,
      )
    }
    return { ...oldest, offset: Math.max(ours, theirs ?? 0, begun ? 0 : (marked ?? 0)) }
  })
  return isNew || hasObserved || places.some((place) => place.offset !== storedAt(place)) ? places : undefined
}

/** The group's members, unless they are the processes of the consumer with this token. */
async function countStrangers(admin: Admin, group: string, token: string | undefined): Promise<number> {
  const { members, protocol } = (await admin.describeGroups({ groups: [group] })).get(group) ?? {}
  if (!members || token === undefined) return members?.size ?? 0
  if (protocol) return protocol === protocolOf(token) ? 0 : members.size
  // A group that is rebalancing names no protocol.
  return [...members.values()].filter(({ clientId }) => clientId !== CLIENT_ID).length
}
