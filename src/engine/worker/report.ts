import type { BatchReport } from '../consumer/batch.js'
import type { Registered } from '../consumer/registration.js'
import { outlineOf } from '../logger.js'
import type { Surroundings } from './loop.js'

/** One bad release can fail every key of a batch. */
const LOGGED_FAILURES = 3

/** Wakes whoever waits on a batch that has committed, and logs its failures. */
export function reportBatch(
  { store, logger }: Surroundings,
  { name }: Registered,
  { effects, queues, trial }: BatchReport,
): void {
  store.hints.send('advanced')
  if (effects > 0) store.hints.send('effects')
  if (queues.some(({ dueMicros }) => dueMicros !== null)) store.hints.send(`due:${name}`)

  const failed = queues.filter(({ head }) => head !== null && trial.failures.has(head))
  for (const { stream, key, head, attempts } of failed.slice(0, LOGGED_FAILURES)) {
    const error = outlineOf(trial.failures.get(head as string))
    logger.warn(
      { consumer: name, stream, key, attempts, error, failedInBatch: failed.length },
      'An event failed, and its key is parked',
    )
  }
  if (trial.undecided) {
    const { events, error } = trial.undecided
    logger.warn(
      { consumer: name, events, error: outlineOf(error) },
      'A batch failed as a whole, and is retried in parts',
    )
  }
}
