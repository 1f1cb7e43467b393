import { settleBatch } from '../consumer/batch.js'
import { PositionMoved } from '../consumer/positions.js'
import type { Registered } from '../consumer/registration.js'
import { fromLog } from '../consumer/work.js'
import type { Partition, Read, Slice } from '../log/log.js'
import { recordBreak } from '../losses/records.js'
import { Bookmarks } from './bookmarks.js'
import { Heat } from './heat.js'
import { POLL_MS, type Round, type Surroundings } from './loop.js'
import { FIRST_BATCH, nextBatchLimit } from './pace.js'
import { reportBatch } from './report.js'

/** Reads some of a consumer's partitions and settles them, a batch in each round. */
export function logLane(
  around: Surroundings,
  registered: Registered,
  share: () => Partition[],
  read: Read,
): Round {
  const { store } = around
  const bookmarks = new Bookmarks(store, registered)
  const heat = new Heat()
  let limit = FIRST_BATCH
  let rounds = 0

  async function settle(slices: Slice[], count: number): Promise<void> {
    const work = fromLog(registered, slices)
    const report = await settleBatch(store, registered, work, { isHot: heat.isHot }).catch(
      (error: unknown) => {
        // The batch may have been the cause: one that outlasts this process's lease is ended by the others.
        if (!(error instanceof PositionMoved)) limit = Math.ceil(count / 2) || limit
        throw error
      },
    )
    for (const { to } of slices) bookmarks.note(to)
    if (count >= limit) heat.add(report.handled)
    const pace = { settled: count - report.unreached, handlerMs: report.handlerMs }
    limit = nextBatchLimit(limit, pace, registered.consumer.handleBatch !== undefined)
    reportBatch(around, registered, report)
  }

  return async () => {
    const from = await bookmarks.of(share())
    // Where a batch is too small for every partition to have a share, they take turns at being first.
    const first = rounds++ % (from.length || 1)
    const { slices, breaks } = await read([...from.slice(first), ...from.slice(0, first)], limit)
    const count = slices.reduce((sum, { records }) => sum + records.length, 0)
    if (count < limit) heat.clear()

    try {
      for (const found of breaks) {
        bookmarks.forget()
        await store.transaction((sql) => recordBreak(sql, registered.id, found))
      }
      if (slices.length === 0) return POLL_MS
      await settle(slices, count)
    } catch (error) {
      bookmarks.forget()
      if (!(error instanceof PositionMoved)) throw error
    }
    return 0
  }
}
