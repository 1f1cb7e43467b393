import { readPositions } from '../consumer/positions.js'
import type { Registered } from '../consumer/registration.js'
import type { Sql } from '../database/database.js'
import { nowMicros } from '../database/store.js'
import { awaitsPublishing } from '../effects/counts.js'
import { readHold } from '../effects/hold.js'
import type { Stream } from '../event/stream.js'
import { parseTime } from '../event/time.js'
import { offsetsOf, type Position } from '../log/log.js'
import { outlineOf } from '../logger.js'
import { within } from '../within.js'
import { POLL_MS, type Round, type Surroundings } from '../worker/loop.js'
import { describeQueues, type QueueId } from './listing.js'
import { KEYS_AT_ONCE, recover } from './recovery.js'

/** With `POLL_MS`, this makes 100 asks a second, so that a mass of gaps cannot flood a producer. */
const ASKS_AT_ONCE = 50
const BETWEEN_GAPS_MS = 5

/** A loop's round for each stream that asks its producer for missing versions. */
export function askers({ store, logger }: Surroundings, { id, name, consumer }: Registered): Round[] {
  return consumer.streams.flatMap(({ name: stream, gaps: { ask, askEveryMs } }) => {
    if (!ask) return []
    return async () => {
      const gaps = await store.transaction(async (sql) =>
        describeQueues(sql, await claimAsks(sql, id, stream, askEveryMs)),
      )
      const asking = gaps.flatMap(({ key, missing }) =>
        missing
          ? within(consumer.timeoutMs, 'gaps.ask', () => ask({ consumer: name, stream, key, ...missing }))
          : [],
      )
      const failed = (await Promise.allSettled(asking)).filter((answer) => answer.status === 'rejected')
      if (failed[0]) {
        const error = outlineOf(failed[0].reason)
        logger.warn(
          { consumer: name, stream, count: failed.length, error },
          'Asking for missing versions failed',
        )
      }
      return POLL_MS
    }
  })
}

/** Marks the gaps that have gone unasked the longest, so that no other process asks for them too. */
function claimAsks(sql: Sql, consumerId: number, stream: string, everyMs: number): Promise<QueueId[]> {
  return sql<QueueId>`
    update evenkeel.queues set asked_micros = evenkeel.now_micros()
    where ctid = any(array(
      select ctid from evenkeel.queues
      where consumer_id = ${consumerId} and stream = ${stream} and asked_micros <= evenkeel.now_micros() - ${everyMs * 1000}
      order by asked_micros limit ${ASKS_AT_ONCE} for update skip locked
    ))
    returning consumer_id as "consumerId", stream, key`
}

/** A loop's round for each stream that skips its gaps after a time. */
export function skippers(around: Surroundings, registered: Registered): Round[] {
  return registered.consumer.streams.flatMap((stream) =>
    stream.gaps.skipAfterMs === undefined ? [] : skipper(around, registered, stream, stream.gaps.skipAfterMs),
  )
}

/**
 * A version that seems missing may only be in the outbox, or unread, behind a backlog or in a stalled partition.
 * So the time is noted. Once all that was published by then is in the log, so are the log's ends, and once those
 * are passed, the gaps that were overdue at that time are skipped.
 */
function skipper(
  { store, log, logger }: Surroundings,
  registered: Registered,
  { name: stream }: Stream,
  afterMs: number,
): Round {
  const overdue = (sql: Sql, beganBy: number) => sql<QueueId>`
    select stream, key from evenkeel.queues
    where (reason, consumer_id, stream) = ('gap', ${registered.id}, ${stream}) and since_micros <= ${beganBy}
    order by since_micros limit ${KEYS_AT_ONCE}`
  let mark: { micros: number; ends?: Position[] } | undefined
  let lastSkipMs = -POLL_MS

  return async () => {
    mark ??= { micros: await store.transaction(nowMicros) }
    const { micros } = mark
    const beganBy = micros - afterMs * 1000
    const names = await store.transaction(async (sql) => ((await readHold(sql)) ? [] : overdue(sql, beganBy)))
    if (names.length === 0) {
      mark = undefined
      // A key that was just freed shows its next gap only after its turn.
      return performance.now() - lastSkipMs < POLL_MS ? BETWEEN_GAPS_MS : POLL_MS
    }
    if (!mark.ends && (await store.transaction((sql) => awaitsPublishing(sql, stream, micros))))
      return POLL_MS
    const ends = (await log.ends()).filter((end) => end.stream === stream)
    mark.ends ??= ends
    const read = offsetsOf(await store.transaction((sql) => readPositions(sql, [registered])))
    // An end that the log has lost since would never be passed.
    const endNow = offsetsOf(ends)
    if (mark.ends.some((end) => read(end) < Math.min(end.offset, endNow(end)))) return POLL_MS

    const decisions = await recover(store, registered, {
      action: 'skip',
      names,
      by: 'policy',
      note: `Still missing after ${afterMs} ms.`,
      choose: (gaps) => gaps.filter(({ since }) => (parseTime(since) as number) <= beganBy),
    })
    const [first] = decisions
    if (first) {
      lastSkipMs = performance.now()
      const { consumer, key, detail } = first
      logger.warn({ consumer, stream, count: decisions.length, key, detail }, 'Gaps were skipped by policy')
    }
    return 0
  }
}
