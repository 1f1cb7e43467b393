import { assertOutsideTransaction } from './database/transaction.js'

interface Call<In, Out> {
  items: readonly In[]
  weight: number
  resolve(results: Out[]): void
  reject(error: unknown): void
}

/**
 * Lets concurrent callers share one run of `run`, which maps items to results one for one. A lone
 * call runs at once; those that come meanwhile go together next, in order, up to `capacity`. So load
 * makes commits larger instead of more, and no call waits for a timer.
 */
export function shareCalls<In, Out>(
  run: (items: In[]) => Promise<Out[]>,
  capacity: number,
  weigh: (item: In) => number = () => 1,
): (items: readonly In[]) => Promise<Out[]> {
  const waiting: Call<In, Out>[] = []
  let running = false

  function nextGroup(): Call<In, Out>[] {
    let weight = 0
    const beyond = waiting.findIndex((call, index) => {
      weight += call.weight
      return index > 0 && weight > capacity
    })
    return waiting.splice(0, beyond < 0 ? waiting.length : beyond)
  }

  async function drain(): Promise<void> {
    running = true
    // Callers that were woken together go together.
    await undefined
    while (waiting.length > 0) {
      const group = nextGroup()
      try {
        const results = await run(group.flatMap(({ items }) => items))
        let at = 0
        for (const { items, resolve } of group) {
          resolve(results.slice(at, at + items.length))
          at += items.length
        }
      } catch (error) {
        for (const { reject } of group) reject(error)
      }
    }
    running = false
  }

  return async (items) => {
    assertOutsideTransaction()
    if (items.length === 0) return []
    return new Promise((resolve, reject) => {
      waiting.push({ items, weight: items.reduce((sum, item) => sum + weigh(item), 0), resolve, reject })
      if (!running) void drain()
    })
  }
}
