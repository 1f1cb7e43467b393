import { setTimeout as sleep } from 'node:timers/promises'
import { Bell } from '../bell.js'
import { isFatal, type Store } from '../database/store.js'
import { hasCode, messageOf } from '../errors.js'
import {
  type Log,
  offsetsByPartition,
  type Partition,
  type Position,
  partitionName,
  type Slice,
} from '../log/log.js'
import type { Logger } from '../logger.js'
import { settleBatch } from './batch.js'
import { describeFailure } from './failure.js'
import { backoffMs, FIRST_BATCH, nextBatchLimit } from './pace.js'
import { PositionMoved, readPositions, recordFailure } from './positions.js'
import type { Registered } from './registration.js'
import { Suspects } from './suspects.js'

const POLL_MS = 500
const LONGEST_OUTAGE_PAUSE_MS = 2000

export interface Surroundings {
  store: Store
  log: Log
  logger: Logger
}

/** The loop that reads some of a consumer's partitions and settles them, batch after batch. */
export class Lane {
  readonly bell = new Bell()
  readonly #around: Surroundings
  readonly #registered: Registered
  readonly #suspects = new Suspects()
  #limit = FIRST_BATCH
  #rounds = 0
  /** May be behind the database, never ahead. Then `advance` fails and they are read again. */
  #offsets: Map<string, number> | undefined

  constructor(around: Surroundings, registered: Registered) {
    this.#around = around
    this.#registered = registered
  }

  async run(partitions: () => Partition[], stop: AbortSignal): Promise<void> {
    const { logger } = this.#around
    const consumer = this.#registered.name
    for (let outages = 0; !stop.aborted; ) {
      try {
        const busy = await this.#round(partitions(), stop)
        if (outages > 0) logger.info({ consumer }, 'The consumer has resumed')
        outages = 0
        if (!busy) await this.bell.wait(POLL_MS)
      } catch (error) {
        if (isFatal(error)) return
        this.#offsets = undefined
        if (outages++ % 30 === 0)
          logger.error({ consumer, error: messageOf(error) }, 'The consumer is waiting to resume')
        await sleep(backoffMs(outages, LONGEST_OUTAGE_PAUSE_MS), undefined, { signal: stop }).catch(() => {})
      }
    }
  }

  /** Returns whether there was anything to do. */
  async #round(partitions: Partition[], stop: AbortSignal): Promise<boolean> {
    // Where a batch is too small for every partition to have a share, they take turns at being first.
    const first = this.#rounds++ % partitions.length
    const positions = await this.#positions([...partitions.slice(first), ...partitions.slice(0, first)])
    let busy = false
    for (const { from, limit } of this.#suspects.plan(positions, this.#limit, performance.now())) {
      const slices = stop.aborted ? [] : await this.#around.log.read(from, limit)
      if (slices.length === 0) continue
      busy = true
      await this.#settle(slices).catch((error: unknown) => this.#recover(error, slices))
    }
    return busy
  }

  async #positions(partitions: Partition[]): Promise<Position[]> {
    this.#offsets ??= offsetsByPartition(
      await this.#around.store.transaction((sql) => readPositions(sql, [this.#registered])),
    )
    const offsets = this.#offsets
    return partitions.map((partition) => ({
      ...partition,
      offset: offsets.get(partitionName(partition)) ?? 0,
    }))
  }

  async #settle(slices: Slice[]): Promise<void> {
    const { store, logger } = this.#around
    const report = await settleBatch(store, this.#registered, slices)
    for (const slice of slices) this.#offsets?.set(partitionName(slice), slice.end)
    this.#limit = nextBatchLimit(this.#limit, report, this.#registered.consumer.handleBatch !== undefined)
    store.hints.send('advanced')
    if (report.conflicts > 0) {
      logger.warn(
        { consumer: this.#registered.name, count: report.conflicts },
        'Events reused an identity for other content',
      )
    }
  }

  async #recover(error: unknown, slices: Slice[]): Promise<void> {
    if (isFatal(error) || hasCode(error, 'database-unavailable')) {
      // The batch may have been the cause: one that outlasts this process's lease is ended by the others.
      this.#limit = Math.ceil(slices.reduce((sum, { records }) => sum + records.length, 0) / 2)
      throw error
    }
    this.#offsets = undefined
    if (error instanceof PositionMoved) return

    const { id, name } = this.#registered
    const culprit = this.#suspects.failed(slices, performance.now())
    if (!culprit) {
      this.#around.logger.warn(
        { consumer: name, error: messageOf(error) },
        'A batch failed, and is retried in parts',
      )
      return
    }
    const failure = describeFailure(culprit, error)
    this.#around.logger.error(
      {
        consumer: name,
        partition: partitionName(culprit),
        offset: culprit.offset,
        failure,
        stack: (error as Error)?.stack,
      },
      'A failing event has stopped its partition; it is kept and will be retried',
    )
    await this.#around.store.transaction((sql) => recordFailure(sql, id, culprit, failure))
  }
}
