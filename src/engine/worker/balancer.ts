import { readPositions } from '../consumer/positions.js'
import type { Registered } from '../consumer/registration.js'
import { offsetsOf } from '../log/log.js'
import type { Lanes } from './lanes.js'
import type { Surroundings } from './loop.js'

const LOOK_EVERY_MS = 1000

/** For a lane to call when it is behind. It then shares the partitions out anew, by their backlogs. */
export function balancer({ store, log }: Surroundings, registered: Registered, lanes: Lanes): () => void {
  let nextLookMs = lanes.count > 1 ? 0 : Number.POSITIVE_INFINITY

  async function look(): Promise<void> {
    const [positions, ends] = await Promise.all([
      store.transaction((sql) => readPositions(sql, [registered])),
      log.ends(),
    ])
    const [positionOf, endOf] = [offsetsOf(positions), offsetsOf(ends)]
    lanes.balance((partition) => endOf(partition) - positionOf(partition))
  }

  return () => {
    if (performance.now() < nextLookMs) return
    nextLookMs = Number.POSITIVE_INFINITY
    // The lanes do not wait for it, and report any outage themselves.
    void look()
      .catch(() => {})
      .then(() => {
        nextLookMs = performance.now() + LOOK_EVERY_MS
      })
  }
}
