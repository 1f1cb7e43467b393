import type { App } from '../app.js'
import { Bell } from '../bell.js'
import { describeError } from '../error-text.js'
import { hasCode } from '../errors.js'
import type { NewRecord } from '../log/log.js'
import { outlineOf } from '../logger.js'
import { within } from '../within.js'
import { keepGoing, type Surroundings } from '../worker/loop.js'
import type { Worker } from '../worker/worker.js'
import { pauseAfter } from './backoff.js'
import {
  type Claimed,
  claimDue,
  type Failure,
  lockOutbox,
  type Room,
  recordTries,
  type Tried,
} from './claims.js'
import type { Effect } from './effect.js'
import { readHold } from './hold.js'
import { ownerIds } from './outbox.js'
import { isPublication, publicationName, publisher, withVersion } from './publications.js'

/** A producer's own transaction sends no hint, so this is how long its event may wait. */
const POLL_MS = 250
/** How many a round sorts out at once, when it has met effects that are not first in their lanes. */
const LOOK_AHEAD = 1000
/** A process that freezes in a round keeps the others from theirs for this long. */
const ROUND_TIMEOUT_MS = 10_000
/** A dead endpoint fails all of its effects alike, so each name is logged only this often. */
const LOG_EVERY_MS = 30_000

/**
 * Delivers the effects of these consumers. Each round is one short transaction, which records the tries
 * that have ended and claims more. The tries run outside it, and each name has its own room for them.
 */
export function startDispatcher(
  { store, log, logger }: Surroundings,
  app: App,
  consumers: readonly { id: number }[],
  append: (record: NewRecord) => Promise<unknown>,
): Worker {
  const consumerIds = ownerIds(consumers)
  const effects = new Map(
    app.streams.map((stream) => [publicationName(stream.name), publisher(stream, append)]),
  )
  for (const [name, effect] of app.effects) if (effect) effects.set(name, effect)
  const bell = new Bell()
  const stopping = new AbortController()
  const underWay = new Map<Claimed, Promise<void>>()
  const ended: Tried[] = []
  const quietUntilMs = new Map<string, number>()
  /** An event that is published to the log in PostgreSQL stays in the store, so a hold is not for it. */
  const staysInStore = ({ name }: Room) => log.kind === 'postgresql' && isPublication(name)
  let ahead = 0
  let held = false

  async function round(): Promise<number> {
    const tries = [...ended]
    const busy = [...underWay.keys()]
    const rooms = [...(stopping.signal.aborted ? [] : effects)]
      .map(([name, { concurrency, timeoutMs }]) => {
        return { name, timeoutMs, free: concurrency - busy.filter((one) => one.name === name).length }
      })
      .filter(({ free }) => free > 0)
    const { claimed, sorted } = await store.transaction(
      async (sql) => {
        await lockOutbox(sql)
        await recordTries(sql, tries)
        const hold = await readHold(sql)
        if (hold && !held) logger.warn({ ...hold }, 'Effects are held until "evenkeel effects release"')
        held = hold !== undefined
        return claimDue(sql, consumerIds, held ? rooms.filter(staysInStore) : rooms, { ahead, timed: !held })
      },
      { timeoutMs: ROUND_TIMEOUT_MS },
    )
    ended.splice(0, tries.length)
    report(tries)
    for (const one of claimed) underWay.set(one, run(one))
    ahead = sorted ? LOOK_AHEAD : 0
    return sorted ? 0 : POLL_MS
  }

  async function run(claimed: Claimed): Promise<void> {
    const failure = await tryOnce(effects.get(claimed.name) as Effect, claimed)
    underWay.delete(claimed)
    ended.push({ claimed, failure })
    bell.ring()
  }

  function report(tries: readonly Tried[]): void {
    if (tries.some(({ claimed }) => isPublication(claimed.name))) store.hints.send('advanced')
    for (const { claimed, failure } of tries) {
      if (!failure || performance.now() < (quietUntilMs.get(claimed.name) ?? 0)) continue
      quietUntilMs.set(claimed.name, performance.now() + LOG_EVERY_MS)
      const { name: effect, number, attempt, trace } = claimed
      logger.warn(
        { effect, number, attempt, traceparent: trace?.traceparent, error: failure.outline },
        'A delivery failed',
      )
    }
  }

  const stopListening = store.hints.listen('effects', bell.ring)
  const running = keepGoing(round, { job: 'dispatcher', bell, logger, stop: stopping.signal })
  return {
    async stop() {
      stopping.abort()
      stopListening()
      bell.ring()
      await running
      // Each is recorded as it ends, in case the process is not given the time for them all.
      while (underWay.size + ended.length > 0) {
        if (ended.length === 0) await Promise.race(underWay.values())
        // What cannot be recorded is tried again when its claim runs out.
        await round().catch(() => ended.splice(0))
      }
    },
  }
}

async function tryOnce(
  { deliver, timeoutMs, retry }: Effect,
  claimed: Claimed,
): Promise<Failure | undefined> {
  const { name, payload, version, idempotencyKey, businessKey, key, attempt } = claimed
  const timeout = new AbortController()
  try {
    const given = isPublication(name) ? withVersion(payload, version) : JSON.parse(payload)
    const delivery = {
      idempotencyKey,
      businessKey,
      key,
      attempt,
      trace: claimed.trace ?? undefined,
      signal: timeout.signal,
    }
    await within(timeoutMs, 'The delivery', () => deliver(given, delivery))
    return undefined
  } catch (error) {
    if (hasCode(error, 'handler-timeout')) timeout.abort(error)
    return {
      error: describeError(error),
      outline: outlineOf(error),
      pauseMs: pauseAfter(attempt, error, retry),
    }
  }
}
