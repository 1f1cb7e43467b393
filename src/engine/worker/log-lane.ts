import { settleBatch } from '../consumer/batch.js'
import { PositionMoved } from '../consumer/positions.js'
import type { Registered } from '../consumer/registration.js'
import type { Partition, Read } from '../log/log.js'
import { recordBreak } from '../losses/records.js'
import { Bookmarks } from './bookmarks.js'
import { Heat } from './heat.js'
import { POLL_MS, type Round, type Surroundings } from './loop.js'
import { NextBatch, type Prepared } from './next-batch.js'
import { FIRST_BATCH, nextBatchLimit } from './pace.js'
import { reportBatch } from './report.js'

export interface LaneSource {
  share(): Partition[]
  read: Read
  onBehind(): void
}

/** Reads some of a consumer's partitions and settles them, a batch in each round. */
export function logLane(
  around: Surroundings,
  registered: Registered,
  { share, read, onBehind }: LaneSource,
): Round {
  const { store } = around
  const bookmarks = new Bookmarks(store, registered)
  const next = new NextBatch(registered, read)
  const heat = new Heat()
  let limit = FIRST_BATCH

  async function settle(batch: Prepared): Promise<void> {
    const { slices, count, full, work } = batch
    const preparing = next.after(batch, limit)
    try {
      const report = await settleBatch(store, registered, work, { isHot: heat.isHot })
      for (const { to } of slices) bookmarks.note(to)
      if (full) heat.add(report.handled)
      const pace = { settled: count - report.unreached, handlerMs: report.handlerMs }
      limit = nextBatchLimit(limit, pace, registered.consumer.handleBatch !== undefined)
      reportBatch(around, registered, report)
    } catch (error) {
      // The batch may have been the cause: one that outlasts this process's lease is ended by the others.
      if (!(error instanceof PositionMoved)) limit = Math.ceil(count / 2) || limit
      throw error
    } finally {
      await preparing
    }
  }

  return async () => {
    const batch = await next.at(await bookmarks.of(share()), limit)
    if (batch.full) onBehind()
    else heat.clear()

    try {
      for (const found of batch.breaks) {
        bookmarks.forget()
        await store.transaction((sql) => recordBreak(sql, registered.id, found))
      }
      if (batch.slices.length === 0) return POLL_MS
      await settle(batch)
    } catch (error) {
      bookmarks.forget()
      if (!(error instanceof PositionMoved)) throw error
    }
    return 0
  }
}
