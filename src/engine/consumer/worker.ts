import { Lane, type Surroundings } from './lane.js'
import type { Registered } from './registration.js'

export interface Worker {
  /** Finishes the batches under way, then hands the partitions to the other processes. */
  stop(): Promise<void>
}

/** Starts this process's work for one consumer. */
export async function startWorker(around: Surroundings, registered: Registered): Promise<Worker> {
  // With two lanes, Node prepares one batch while PostgreSQL writes the other. PGlite has one connection.
  const laneCount = around.store.kind === 'embedded' ? 1 : 2
  const lanes = Array.from({ length: laneCount }, () => new Lane(around, registered))
  const wake = (): void => {
    for (const lane of lanes) lane.bell.ring()
  }

  const membership = await around.log.join(registered.name, registered.streams, wake)
  const stopListening = around.store.hints.listen('appended', wake)
  const stopping = new AbortController()
  const running = lanes.map((lane, place) =>
    lane.run(
      () => membership.partitions().filter((_, index) => index % laneCount === place),
      stopping.signal,
    ),
  )

  return {
    async stop() {
      stopping.abort()
      stopListening()
      wake()
      await Promise.all(running)
      await membership.leave()
    },
  }
}
