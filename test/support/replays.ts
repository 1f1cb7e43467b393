import { expect } from 'vitest'

const LONG = { waitMs: 100_000 }

/** Starts a replay, and returns it once it has stopped running. */
export async function replay(engine, into, options = {}, consumer = engine.app.consumers[0]) {
  return engine.replays.get(await engine.replays.start(consumer, { into, ...options }), LONG)
}

/** The same for an action on one. */
export async function steer(engine, action, { consumer, name }, more = {}) {
  const which = { consumer, name }
  const changed = await engine.replays.decide(action, { ...which, by: 'test', ...more })
  return changed.state === 'running' ? engine.replays.get(which, LONG) : changed
}

export async function rollBack(engine, consumer) {
  return engine.replays.get(await engine.replays.rollback(consumer, { by: 'test' }), LONG)
}

export async function expectCleanAudit(engine) {
  expect((await engine.audit()).consumers.flatMap(({ mismatches }) => mismatches)).toEqual([])
}

/** Calls `send` with 0, 1, 2... until it is stopped, which resolves with how many calls were made. */
export function traffic(send) {
  let count = 0
  let stopped = false
  const running = (async () => {
    while (!stopped) await send(count++)
  })()
  return {
    /** Resolves after this many more calls. */
    async more(calls) {
      const wanted = count + calls
      await expect.poll(() => count).toBeGreaterThan(wanted)
    },
    async stop() {
      stopped = true
      await running
      return count
    },
  }
}
