import { announcer } from '../alerts/announcer.js'
import { Bell } from '../bell.js'
import type { Registered } from '../consumer/registration.js'
import type { Hint } from '../database/database.js'
import { askers, skippers } from '../parking/gap-policies.js'
import { releaseUnenforced } from '../parking/queues.js'
import { balancer } from './balancer.js'
import { Lanes } from './lanes.js'
import { logLane } from './log-lane.js'
import { keepGoing, type Round, type Surroundings } from './loop.js'
import { queueLane } from './queue-lane.js'

const RELEASE_EVERY_MS = 5000

export interface Worker {
  /** Finishes the batches under way, then hands the partitions to the other processes. */
  stop(): Promise<void>
}

/**
 * Starts this process's work for one consumer. Each job has a loop of its own, so that a retry that
 * hangs holds up neither the log nor the throttled keys, and a slow callback holds up no batch.
 */
export async function startWorker(around: Surroundings, registered: Registered): Promise<Worker> {
  const { store, log, logger } = around
  const { name } = registered
  // Again and again, since a process that still enforces may park more until it is replaced.
  const release: Round = async () => {
    await store.transaction((sql) => releaseUnenforced(sql, registered))
    return RELEASE_EVERY_MS
  }
  await release()

  const bells: Bell[] = []
  const wakeAll = (): void => {
    for (const bell of bells) bell.ring()
  }
  const membership = await log.join(registered, wakeAll)
  const stopping = new AbortController()

  async function run(round: Round, wokenBy: Hint[] = [], bell = new Bell()): Promise<void> {
    bells.push(bell)
    const listening = wokenBy.map((hint) => store.hints.listen(hint, bell.ring))
    await keepGoing(round, { job: 'consumer', consumer: name, bell, logger, stop: stopping.signal })
    for (const stopListening of listening) stopListening()
  }

  // With two lanes, Node decides one batch while PostgreSQL writes the other. PGlite has one connection.
  const lanes = new Lanes(store.kind === 'embedded' ? 1 : 2, () => membership.partitions(), wakeAll)
  const onBehind = balancer(around, registered, lanes)
  function runLane(lane: number): Promise<void> {
    const bell = new Bell()
    const source = { share: () => lanes.take(lane), read: membership.reader(bell.ring), onBehind }
    return run(logLane(around, registered, source), [], bell)
  }

  const running = [
    ...Array.from({ length: lanes.count }, (_, lane) => runLane(lane)),
    run(queueLane(around, registered, 'throttled'), [`due:${name}`]),
    run(queueLane(around, registered, 'failed'), [`due:${name}`]),
    run(release),
    run(announcer(around, registered)),
    ...[...askers(around, registered), ...skippers(around, registered)].map((round) => run(round)),
  ]

  return {
    async stop() {
      stopping.abort()
      wakeAll()
      await Promise.all(running)
      await membership.leave()
    },
  }
}
