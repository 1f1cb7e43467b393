import type { Sql } from '../database/database.js'
import type { Stream } from '../event/stream.js'
import { plan } from '../ordering/plan.js'
import type { Cursor, Plan } from '../ordering/steps.js'
import { standing } from '../ordering/version.js'
import { type DueReason, nameOf, type Queue, type QueueName } from '../parking/queue.js'
import { lockDue, readQueues } from '../parking/queues.js'
import { NOTHING_WAITING, readWaiting } from '../parking/waiting.js'
import { readCursors, readTaken } from './cursors.js'
import { lockFreeKeys } from './keys.js'
import type { Pending } from './pending.js'
import { type Registered, streamOf } from './registration.js'

/** How many early events a batch from the log loads, for one key and in all. The rest get turns of their own. */
const EARLY_PER_KEY = 64
const EARLY_PER_BATCH = 4000

/** One key's part of a batch, in one stream. */
export interface Turn extends QueueName {
  /** Its events from the log. */
  arrivals: Pending[]
  /** Its queue when the turn began. */
  queue?: Queue
  cursor?: Cursor
  /** Missing if the key is busy, so that its arrivals can only join its backlog. */
  plan?: Plan<Pending>
}

/** Locks the keys of new events, and plans a turn for each that is not busy. */
export async function turnsOfArrivals(
  sql: Sql,
  registered: Registered,
  events: readonly Pending[],
): Promise<Turn[]> {
  if (events.length === 0) return []
  const byName = new Map<string, Turn>()
  for (const event of events) {
    const stream = event.stream.name
    const name = nameOf({ stream, key: event.key })
    const turn = byName.get(name)
    if (turn) turn.arrivals.push(event)
    else byName.set(name, { stream, key: event.key, arrivals: [event] })
  }
  const turns = [...byName.values()]

  const busy = await lockFreeKeys(sql, registered.id, turns)
  // A statement of its own, to see what the last holders of the keys wrote.
  for (const queue of await readQueues(sql, registered.id, turns))
    (byName.get(nameOf(queue)) as Turn).queue = queue
  const open = turns.filter(({ key, queue }) => !busy.has(key) && (!queue || queue.reason === 'gap'))
  const share = Math.floor(EARLY_PER_BATCH / open.filter(({ queue }) => queue).length)
  await planTurns(sql, registered, open, Math.min(share, EARLY_PER_KEY) || 1)
  return turns
}

/** Locks the parked keys that have been due the longest, and plans an equal share of `limit` events for each. */
export async function turnsOfQueues(
  sql: Sql,
  registered: Registered,
  reason: DueReason,
  limit: number,
): Promise<Turn[]> {
  const turns = (await lockDue(sql, registered, reason, limit)).map(
    (queue): Turn => ({ stream: queue.stream, key: queue.key, arrivals: [], queue }),
  )
  await planTurns(sql, registered, turns, Math.floor(limit / turns.length))
  return turns
}

async function planTurns(
  sql: Sql,
  registered: Registered,
  turns: readonly Turn[],
  eachAtMost: number,
): Promise<void> {
  const { id, consumer } = registered
  const enforce = consumer.mode === 'enforce'
  const ordered = turns.filter((turn) => streamOf(registered, turn.stream)?.ordering !== 'arrival')
  const cursors = await readCursors(sql, id, ordered)
  const parked = await readWaiting(
    sql,
    registered,
    turns.filter(({ queue }) => queue),
    eachAtMost,
  )

  const loaded = turns.map((turn) => {
    const name = nameOf(turn)
    const waiting = parked.get(name) ?? NOTHING_WAITING
    const events = waiting.moreBacklog ? waiting.backlog : [...waiting.backlog, ...turn.arrivals]
    return { turn, name, waiting, events, cursor: cursors.get(name) ?? {} }
  })
  // Only a version that is behind, or that of a parked key, can be taken already.
  const claims = loaded.flatMap(({ turn: { stream, key, queue }, events, cursor: { last } }) =>
    events.flatMap(({ version, fingerprint }) =>
      version && (queue || standing(version, last) === 'behind')
        ? [{ stream, key, version, fingerprint }]
        : [],
    ),
  )
  const taken = await readTaken(sql, id, claims, enforce)

  for (const { turn, name, waiting, events, cursor } of loaded) {
    const { ordering, firstVersion } = streamOf(registered, turn.stream) as Stream
    const { early, moreEarly, moreBacklog } = waiting
    const state = { cursor, early, moreEarly, taken: taken.get(name) ?? NOTHING_TAKEN }
    turn.cursor = cursor
    turn.plan = plan({ ordering, anyStart: firstVersion === 'any', enforce }, state, events)
    if (moreBacklog) turn.plan.complete = false
  }
}

const NOTHING_TAKEN: ReadonlyMap<string, string> = new Map()
