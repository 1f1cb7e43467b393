import type { Consumer } from '../consumer/consumer.js'
import type { Registered } from '../consumer/registration.js'
import { EvenkeelError } from '../errors.js'
import { keyOf } from '../event/reading.js'
import type { Stream } from '../event/stream.js'
import { quote, storableText } from '../event/text.js'
import { checkChoice, invalidOption } from '../options.js'
import { checkSignature, type Signature } from '../signature.js'
import { ACTIONS, type Action, REASONS_OF } from './actions.js'
import type { ParkedKey, QueueId } from './listing.js'
import { nameOf, type ParkingReason } from './queue.js'

export interface OneKey {
  consumer: Consumer | string
  key: string
  /** Needed only to discard for a key that is parked in two streams. */
  stream?: string
  /** Acts only if the head event has this id, which makes the call safe to repeat. */
  id?: string
  /** Acts only if the key is parked for this reason, on which the meaning of a discard depends. */
  reason?: ParkingReason
}

export interface ManyKeys {
  consumer: Consumer | string
  keys?: readonly string[]
  /** In place of `keys`: every key that is parked for `reason`. */
  all?: boolean
  /** With `all`, it is `failed` by default for a retry, and must be given for a discard. */
  reason?: ParkingReason
  stream?: string
  /** Only the keys whose head event has this id. */
  id?: string
}

export function checkRequest(action: Action, signature: Signature): void {
  checkChoice('action', action, ACTIONS)
  checkSignature(signature)
}

/** The queues that keys may have, however an operator spelt them. Each comes once. */
export function namesOf(
  { id, name, consumer }: Registered,
  keys: readonly string[],
  only?: string,
): QueueId[] {
  const streams = consumer.streams.filter((stream) => (only ?? stream.name) === stream.name)
  if (streams.length === 0) throw invalidOption(`Consumer ${name} reads no stream named ${quote(only)}.`)
  const names = keys.flatMap((key) =>
    streams.map((stream) => ({ consumerId: id, stream: stream.name, key: spelling(stream, key) })),
  )
  return [...new Map(names.map((queue) => [nameOf(queue), queue])).values()]
}

function spelling(stream: Stream, key: string): string {
  try {
    // A rule that would change its own result, such as one that cuts a prefix, must not touch a listed key.
    const normal = keyOf(stream, key)
    return keyOf(stream, normal) === normal ? normal : storableText(key)
  } catch {
    // It may have been parked before the stream's rule changed.
    return storableText(key)
  }
}

export function reasonsOf(action: Action, { keys, all, reason }: ManyKeys): readonly ParkingReason[] {
  if (all ? keys : !Array.isArray(keys)) throw invalidOption('Give either keys, as a list, or all.')
  const reasons = REASONS_OF[action]
  if (reason && !reasons.includes(reason))
    throw invalidOption(
      `${action} is not for keys that are parked as ${quote(reason)}, only as ${reasons.join(', ')}.`,
    )
  if (reason) return [reason]
  if (all && action === 'discard')
    throw invalidOption(`To discard for all keys, give the reason: ${reasons.join(', ')}.`)
  return all ? reasons.slice(0, 1) : reasons
}

/** Without an id, any head will do. */
export function hasHead({ head }: ParkedKey, id: string | undefined): boolean {
  return (id ?? head?.id) === head?.id
}

/** The choice for a decision on one key, which says why if there is nothing to choose. */
export function chooseOne(
  action: Action,
  { key, id, reason }: OneKey,
): (fitting: ParkedKey[], parked: ParkedKey[]) => ParkedKey[] {
  const wrong = (problem: string) =>
    new EvenkeelError('wrong-action', `Key ${quote(key)} ${problem}. Nothing was done.`)
  return (fitting, [parked]) => {
    if (!parked) throw new EvenkeelError('not-parked', `Key ${quote(key)} is not parked. Nothing was done.`)
    if (fitting.length === 0) {
      const others = ACTIONS.filter((other) => REASONS_OF[other].includes(parked.reason))
      throw wrong(
        `is parked as ${parked.reason}, which ${others.length ? `takes ${others.join(', ')}` : 'ends by itself'}`,
      )
    }
    const chosen = fitting.filter((queue) => hasHead(queue, id))
    if (chosen.length === 0)
      throw wrong(`now has the head event ${quote(fitting[0]?.head?.id)}, not ${quote(id)}`)
    const other = chosen.find((queue) => queue.reason !== (reason ?? queue.reason))
    if (other) throw wrong(`is now parked as ${other.reason}, not as ${reason}`)
    if (action === 'discard' && chosen.length > 1)
      throw wrong(`is parked in the streams ${chosen.map(({ stream }) => stream).join(' and ')}, so name one`)
    return chosen
  }
}
