import { settleBatch } from '../consumer/batch.js'
import { PositionMoved, readPositions } from '../consumer/positions.js'
import type { Registered } from '../consumer/registration.js'
import { fromLog } from '../consumer/work.js'
import { offsetsByPartition, type Partition, partitionName } from '../log/log.js'
import { Heat } from './heat.js'
import { POLL_MS, type Round, type Surroundings } from './loop.js'
import { FIRST_BATCH, nextBatchLimit } from './pace.js'
import { reportBatch } from './report.js'

/** Reads some of a consumer's partitions and settles them, a batch in each round. */
export function logLane(around: Surroundings, registered: Registered, share: () => Partition[]): Round {
  const { store, log } = around
  const heat = new Heat()
  let limit = FIRST_BATCH
  let rounds = 0
  /** May be behind the database, never ahead. Then `advance` fails and they are read again. */
  let known: Map<string, number> | undefined

  return async () => {
    known ??= offsetsByPartition(await store.transaction((sql) => readPositions(sql, [registered])))
    const offsets = known
    const positions = share().map((partition) => ({
      ...partition,
      offset: offsets.get(partitionName(partition)) ?? 0,
    }))
    if (positions.length === 0) return POLL_MS
    // Where a batch is too small for every partition to have a share, they take turns at being first.
    const first = rounds++ % positions.length
    const slices = await log.read([...positions.slice(first), ...positions.slice(0, first)], limit)
    const count = slices.reduce((sum, { records }) => sum + records.length, 0)
    if (count < limit) heat.clear()
    if (count === 0) return POLL_MS

    try {
      const report = await settleBatch(store, registered, fromLog(registered, slices), { isHot: heat.isHot })
      for (const slice of slices) offsets.set(partitionName(slice), slice.end)
      if (count >= limit) heat.add(report.handled)
      const pace = { settled: count - report.unreached, handlerMs: report.handlerMs }
      limit = nextBatchLimit(limit, pace, registered.consumer.handleBatch !== undefined)
      reportBatch(around, registered, report)
    } catch (error) {
      known = undefined
      if (error instanceof PositionMoved) return 0
      // The batch may have been the cause: one that outlasts this process's lease is ended by the others.
      limit = Math.ceil(count / 2)
      throw error
    }
    return 0
  }
}
