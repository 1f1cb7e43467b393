import type { App } from '../app.js'
import { Bell } from '../bell.js'
import { hasCode } from '../errors.js'
import { describeError } from '../parking/queue.js'
import { within } from '../within.js'
import { keepGoing, type Surroundings } from '../worker/loop.js'
import type { Worker } from '../worker/worker.js'
import { pauseAfter } from './backoff.js'
import { type Claimed, claimDue, type Failure, lockOutbox, recordTries, type Tried } from './claims.js'
import type { Effect } from './effect.js'
import { deliverableNames, PRODUCER } from './outbox.js'
import { isPublication, publisher, withVersion } from './publications.js'

/** A producer's own transaction sends no hint, so this is how long its event may wait. */
const POLL_MS = 250
/** How many a round sorts out at once, when it has met effects that are not first in their lanes. */
const LOOK_AHEAD = 1000
/** A process that freezes in a round keeps the others from theirs for this long. */
const ROUND_TIMEOUT_MS = 10_000

/**
 * Delivers the effects of these consumers. Each round is one short transaction, which records the tries
 * that have ended and claims more. The tries run outside it, and each name has its own room for them.
 */
export function startDispatcher(
  { store, logger }: Surroundings,
  app: App,
  consumers: readonly { id: number }[],
  publish: (event: string) => Promise<unknown>,
): Worker {
  const consumerIds = [PRODUCER, ...consumers.map(({ id }) => id)]
  const effects = new Map(
    deliverableNames(app).map((name) => [name, app.effects.get(name) ?? publisher(publish)]),
  )
  const bell = new Bell()
  const stopping = new AbortController()
  const underWay = new Map<Claimed, Promise<void>>()
  const ended: Tried[] = []
  let ahead = 0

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
        return claimDue(sql, consumerIds, rooms, ahead)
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

  /** One line a name and round, since a dead endpoint fails them all alike. */
  function report(tries: readonly Tried[]): void {
    if (tries.some(({ claimed }) => isPublication(claimed.name))) store.hints.send('advanced')
    const telling = tries.filter(
      ({ claimed, failure }) => failure && (claimed.attempt === 1 || failure.pauseMs === undefined),
    )
    for (const [effect, failure] of new Map(telling.map(({ claimed, failure }) => [claimed.name, failure]))) {
      const fate = failure?.pauseMs === undefined ? 'is left to an operator' : 'will be tried again'
      logger.warn({ effect, error: failure?.error }, `An effect failed, and ${fate}`)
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
    const delivery = { idempotencyKey, businessKey, key, attempt, signal: timeout.signal }
    await within(timeoutMs, 'The delivery', () => deliver(given, delivery))
    return undefined
  } catch (error) {
    if (hasCode(error, 'handler-timeout')) timeout.abort(error)
    return { error: describeError(error), pauseMs: pauseAfter(attempt, error, retry) }
  }
}
