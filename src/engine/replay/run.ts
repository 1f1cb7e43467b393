import { setTimeout as sleep } from 'node:timers/promises'
import { transactionTimeoutMs } from '../consumer/batch.js'
import { type Place, readStretch, type Stretch } from '../consumer/journal.js'
import type { Registered } from '../consumer/registration.js'
import type { Sql } from '../database/database.js'
import type { Store } from '../database/store.js'
import { FIRST_BATCH, nextBatchLimit } from '../worker/pace.js'
import { applyPortions, type Portion, toPortion } from './application.js'
import { compare, readLiveTables } from './comparison.js'
import { migrateDestination } from './destination.js'
import { Meter } from './meter.js'
import { promote } from './promotion.js'
import { holdReplay, markReady, type Stored, saveTally, type Tally } from './records.js'

/** No sender waits for a step, so it may take this many times as long as a live batch. */
const LONGER_STEPS = 2

/**
 * Takes a replay to the journal's end, a step in each transaction, and then compares or promotes it.
 * Each step commits with its place in the journal, so a run that is cut off can be taken up by another.
 */
export async function runReplay(
  store: Store,
  registered: Registered,
  replay: Stored,
  stop: AbortSignal,
): Promise<void> {
  const { consumer } = registered
  const meter = new Meter(replay.rate, performance.now())
  let tally: Tally = replay
  let limit = FIRST_BATCH

  const read = (sql: Sql, from: Place, most: number) =>
    readStretch(sql, replay.sourceId, from, most, replay.keys)
  const parse = (stretch: Stretch) => toPortion(registered, stretch)
  function readAhead(from: Place): Promise<Portion> {
    const reading = store.transaction((sql) => read(sql, from, Math.min(limit, meter.stepLimit))).then(parse)
    // If the step before it fails, nobody awaits it.
    reading.catch(() => {})
    return reading
  }

  async function step(sql: Sql, portion: Portion): Promise<Tally> {
    await holdReplay(sql, replay.id)
    const started = performance.now()
    const after = await applyPortions(sql, registered, replay, [portion], tally)
    const pace = { settled: portion.count, handlerMs: (performance.now() - started) / LONGER_STEPS }
    limit = nextBatchLimit(limit, pace, consumer.handleBatch !== undefined)
    // The events of chosen keys cannot be counted without reading them, so batches stand in for those.
    const unit = replay.keys ? 'position' : 'events'
    const end = portion.journal[unit]
    Object.assign(after, meter.reading(end - tally[unit], end - after[unit], performance.now()))
    await saveTally(sql, replay, tally, after)
    return after
  }

  /** Applies the little that came since the last step. The journal must stand still, as this transaction sees it. */
  async function catchUp(sql: Sql): Promise<Tally> {
    async function* rest(): AsyncGenerator<Portion> {
      let portion: Portion | undefined
      do {
        portion = await parse(await read(sql, portion?.end ?? tally, limit))
        yield portion
      } while (!portion.last)
    }
    return applyPortions(sql, registered, replay, rest(), tally)
  }

  /** One snapshot holds the live tables and the journal's end still, and stops no batch. */
  async function finishByComparing(sql: Sql): Promise<void> {
    await holdReplay(sql, replay.id)
    const live = await readLiveTables(sql, registered.id, consumer)
    const final = await catchUp(sql)
    const comparison = await compare(sql, consumer, replay, live, final.position)
    await saveTally(sql, replay, tally, final)
    await markReady(sql, replay.id, comparison)
  }

  await store.transaction(
    async (sql) => {
      await holdReplay(sql, replay.id)
      await migrateDestination(sql, consumer, replay.schema)
      await saveTally(sql, replay, tally, tally)
    },
    { timeoutMs: 0, scripts: true },
  )
  // The next portion is read and parsed while PostgreSQL writes this one.
  for (let next: Promise<Portion> | undefined = readAhead(tally); next; ) {
    const portion: Portion = await next
    next = portion.last ? undefined : readAhead(portion.end)
    await sleep(meter.admit(portion.count, performance.now()), undefined, { signal: stop })
    tally = await store.transaction((sql) => step(sql, portion), {
      timeoutMs: transactionTimeoutMs(consumer),
    })
  }
  stop.throwIfAborted()
  if (replay.goal === 'compare') return store.transaction(finishByComparing, { snapshot: true, timeoutMs: 0 })
  await store.transaction(
    (sql) => promote(sql, registered, replay, async () => saveTally(sql, replay, tally, await catchUp(sql))),
    // Another consumer's journal is held still by a snapshot. This one's is by the lock, after which it must be seen anew.
    { snapshot: replay.from !== null, timeoutMs: 0 },
  )
}
