import { setTimeout as sleep } from 'node:timers/promises'
import type { Bell } from '../bell.js'
import { isFatal, type Store } from '../database/store.js'
import { messageOf } from '../errors.js'
import type { Log } from '../log/log.js'
import type { Logger } from '../logger.js'
import { pauseMs } from '../retry-policy.js'

export const POLL_MS = 500
const AFTER_OUTAGE = { firstPauseMs: 100, longestPauseMs: 2000 }

export interface Surroundings {
  store: Store
  log: Log
  logger: Logger
}

/** One step of a loop. It resolves with how long the loop may rest, unless its bell rings. */
export type Round = () => Promise<number>

export interface Loop {
  /** What the log calls it. */
  job: 'consumer' | 'dispatcher' | 'replay' | 'alert watch'
  consumer?: string
  bell: Bell
  logger: Logger
  stop: AbortSignal
}

/** Runs round after round until it is stopped. It waits out an outage, however long, and resumes by itself. */
export async function keepGoing(round: Round, { job, consumer, bell, logger, stop }: Loop): Promise<void> {
  for (let outages = 0; !stop.aborted; ) {
    try {
      const restMs = await round()
      if (outages > 0) logger.info({ consumer }, `The ${job} has resumed`)
      outages = 0
      if (restMs > 0) await bell.wait(restMs)
    } catch (error) {
      if (isFatal(error)) return
      if (outages++ % 30 === 0)
        logger.error({ consumer, error: messageOf(error) }, `The ${job} is waiting to resume`)
      await sleep(pauseMs(outages, AFTER_OUTAGE), undefined, { signal: stop }).catch(() => {})
    }
  }
}
