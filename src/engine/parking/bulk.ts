import type { Registered } from '../consumer/registration.js'
import type { Store } from '../database/store.js'
import type { Signature } from '../signature.js'
import type { Action } from './actions.js'
import { findQueues, type ParkedKey, type QueueId } from './listing.js'
import { KEYS_AT_ONCE, recover } from './recovery.js'
import { hasHead, type ManyKeys, namesOf, reasonsOf } from './selection.js'

export interface BulkResult {
  /** How many decisions were recorded. */
  decided: number
  /** Those of the named keys that were not parked for a reason that the action is for. */
  untouched: string[]
}

/** Takes an action once on each of many keys, a part of them in each transaction. */
export async function recoverMany(
  store: Store,
  registered: Registered,
  action: Action,
  request: ManyKeys & Signature,
): Promise<BulkResult> {
  const { keys, stream, id } = request
  const reasons = reasonsOf(action, request)
  const named = namesOf(registered, keys ?? [], stream)
  const choose = (fitting: ParkedKey[]) =>
    fitting.filter(
      (queue) =>
        reasons.includes(queue.reason) && (stream ?? queue.stream) === queue.stream && hasHead(queue, id),
    )
  // In the order of keys, so that one that is parked again at once is not met twice.
  const partAfter = async (after: QueueId | undefined) =>
    keys
      ? named.splice(0, KEYS_AT_ONCE)
      : store.transaction((sql) => findQueues(sql, [registered.id], { reasons, after, limit: KEYS_AT_ONCE }))

  let decided = 0
  const touched = new Set<string>()
  for (let names = await partAfter(undefined); names.length > 0; names = await partAfter(names.at(-1))) {
    const decisions = await recover(store, registered, { ...request, action, names, choose })
    decided += decisions.length
    if (keys) for (const { key } of decisions) touched.add(key)
  }
  const untouched = keys?.filter(
    (given) => !namesOf(registered, [given], stream).some(({ key }) => touched.has(key)),
  )
  return { decided, untouched: untouched ?? [] }
}
