import type { CloudEvent, Engine } from 'evenkeel'

const AT_ONCE = 2000

/** Makes the events a part at a time, so that millions need not be in memory. */
export async function publish(
  engine: Engine,
  count: number,
  eventOf: (n: number) => CloudEvent | string,
): Promise<void> {
  for (let at = 0; at < count; at += AT_ONCE)
    await engine.publish(Array.from({ length: Math.min(AT_ONCE, count - at) }, (_, n) => eventOf(at + n)))
}
