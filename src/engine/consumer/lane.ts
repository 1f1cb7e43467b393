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
import { backoffMs, nextBatchLimit } from './pace.js'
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
  readonly #leastLimit: number
  #limit: number
  /** May be behind the database, never ahead. Then `advance` fails and they are read again. */
  #offsets: Map<string, number> | undefined

  constructor(around: Surroundings, registered: Registered) {
    this.#around = around
    this.#registered = registered
    this.#leastLimit = registered.consumer.handleBatch ? 500 : 1
    this.#limit = Math.max(this.#leastLimit, 64)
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
    let busy = false
    for (const { from, limit } of this.#suspects.plan(
      await this.#positions(partitions),
      this.#limit,
      performance.now(),
    )) {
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
    this.#limit = nextBatchLimit(this.#limit, report, this.#leastLimit)
    store.hints.send('advanced')
    if (report.conflicts > 0) {
      logger.warn(
        { consumer: this.#registered.name, count: report.conflicts },
        'Events reused an identity for other content',
      )
    }
  }

  async #recover(error: unknown, slices: Slice[]): Promise<void> {
    if (isFatal(error) || hasCode(error, 'database-unavailable')) throw error
    this.#offsets = undefined
    if (error instanceof PositionMoved) return
    const culprit = this.#suspects.failed(slices, performance.now())
    if (!culprit) return

    const { id, name } = this.#registered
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
