import type { CloudEvent, Engine } from 'evenkeel'
import { inParts, type Sent } from './workloads.js'

export const EVENTS_A_REQUEST = 1000
export const SENDERS = 4

/** Makes the events a part at a time, so that millions need not be in memory. */
export async function publish(
  engine: Engine,
  count: number,
  eventOf: (n: number) => CloudEvent | string,
): Promise<void> {
  for (let at = 0; at < count; at += EVENTS_A_REQUEST)
    await engine.publish(
      Array.from({ length: Math.min(EVENTS_A_REQUEST, count - at) }, (_, n) => eventOf(at + n)),
    )
}

/** Appends as senders of batches would. */
export async function fill(engine: Engine, events: Iterable<Sent>): Promise<void> {
  for (const part of inParts(events, EVENTS_A_REQUEST))
    await engine.publish(part.map((event) => JSON.stringify(event)))
}

export async function drain(engine: Engine): Promise<void> {
  await engine.consume()
  if (!(await engine.catchUp({ waitMs: 3600_000 }))) throw new Error('The consumer did not finish.')
}
