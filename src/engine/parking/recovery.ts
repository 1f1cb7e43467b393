import { readCursors, writeCursors } from '../consumer/cursors.js'
import { recordOutcomes } from '../consumer/inbox.js'
import { lockKeys } from '../consumer/keys.js'
import { type Registered, streamOf } from '../consumer/registration.js'
import { setAsideWaiting } from '../consumer/set-aside.js'
import type { Sql } from '../database/database.js'
import type { Store } from '../database/store.js'
import type { Version } from '../ordering/version.js'
import type { Signature } from '../signature.js'
import { type Action, consequenceOf, REASONS_OF } from './actions.js'
import { type Decision, recordDecisions } from './decisions.js'
import { describeQueues, type ParkedKey, type WaitingEvent } from './listing.js'
import { nameOf, type QueueName } from './queue.js'
import { changeQueues, countUnapplied, lockConsumer, readQueues } from './queues.js'
import { endOldHistories, findRestarts } from './resets.js'

/** How many keys one transaction decides on. */
export const KEYS_AT_ONCE = 500

export interface Request extends Signature {
  action: Action
  names: readonly QueueName[]
  /** Narrows down those that are parked for a reason that the action is for, once they are locked. It may throw. */
  choose(fitting: ParkedKey[], parked: ParkedKey[]): ParkedKey[]
}

/**
 * Takes an action on parked keys, in one transaction, and records it. An action only clears the way:
 * the key becomes `throttled`, and a worker gives it its turn.
 */
export async function recover(store: Store, registered: Registered, request: Request): Promise<Decision[]> {
  const { id, name } = registered
  const { action, names } = request
  const decisions = await store.transaction(async (sql) => {
    await lockKeys(
      sql,
      id,
      names.map(({ key }) => key),
    )
    // Or a batch could add to a queue, and so change its reason and head, between the look and the action.
    await lockConsumer(sql, id)
    const parked = await describeQueues(
      sql,
      names.map((name) => ({ ...name, consumerId: id })),
    )
    const chosen = request.choose(
      parked.filter(({ reason }) => REASONS_OF[action].includes(reason)),
      parked,
    )
    return chosen.length > 0 ? carryOut(sql, registered, request, chosen) : []
  })
  if (decisions.length > 0) store.hints.send(`due:${name}`)
  return decisions.map((decision) => ({ consumer: name, ...decision }))
}

async function carryOut(
  sql: Sql,
  registered: Registered,
  request: Request,
  chosen: readonly ParkedKey[],
): Promise<Omit<Decision, 'consumer'>[]> {
  const { id } = registered
  const { action } = request
  const cursors = await readCursors(sql, id, chosen)
  const resets = action === 'accept-reset' ? chosen : []
  const heads = resets.map(({ stream, key, head }) => ({ stream, key, version: versionOf(head) as Version }))
  const restarts = await findRestarts(sql, id, heads)

  const consequences = chosen.map((parked) => {
    const { stream, key, reason, head } = parked
    const versioned = streamOf(registered, stream)?.ordering === 'version'
    const consequence = consequenceOf(action, {
      reason,
      head: head as WaitingEvent,
      headVersion: reason === 'failed' && !versioned ? undefined : versionOf(head),
      last: cursors.get(nameOf(parked))?.last,
      anyStart: streamOf(registered, stream)?.firstVersion === 'any',
      restart: restarts.get(nameOf(parked)),
    })
    return { stream, key, reason, ...consequence }
  })
  await writeCursors(
    sql,
    id,
    consequences.flatMap(({ stream, key, last }) => (last ? [{ stream, key, cursor: { last } }] : [])),
  )

  const discarded = action === 'discard' ? await readQueues(sql, id, chosen) : []
  const gone =
    action === 'accept-reset'
      ? await endOldHistories(
          sql,
          id,
          heads.map((head) => ({ ...head, version: restarts.get(nameOf(head)) as Version })),
        )
      : discarded.map(({ stream, key, head }) => ({ stream, key, identity: head as string }))
  const { kind, ...outcome } = action === 'discard' ? DISCARDED : PASSED_OVER
  await setAsideWaiting(
    sql,
    id,
    kind,
    gone.map(({ identity }) => identity),
  )
  await recordOutcomes(
    sql,
    id,
    null,
    gone.map(({ identity }) => ({ identity, ...outcome })),
  )

  const fewer = new Map<string, number>()
  for (const event of gone) fewer.set(nameOf(event), (fewer.get(nameOf(event)) ?? 0) + 1)
  await countUnapplied(sql, id, kind, gone.length)
  await changeQueues(
    sql,
    registered,
    chosen.map(({ stream, key, waiting }) => ({
      stream,
      key,
      seen: waiting,
      added: -(fewer.get(nameOf({ stream, key })) ?? 0),
      ending: { kind: 'unfinished' },
    })),
  )
  return recordDecisions(sql, id, action, request, consequences)
}

const DISCARDED = { kind: 'discarded', status: 'refused', reason: 'discarded' } as const
const PASSED_OVER = { kind: 'stale', status: 'stale', reason: 'passed-over' } as const

function versionOf(head: WaitingEvent | null): Version | undefined {
  return head?.version ? { epoch: BigInt(head.epoch ?? 0), number: BigInt(head.version) } : undefined
}
