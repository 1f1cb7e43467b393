// Seeded events, made as they are wanted, so that none lies in the heap of what is being measured.

import { seeded } from '#dist/engine/seeded'

export const BRANCHES = 1200
const SKUS = 1000
const SKUS_A_BRANCH = 50
const SEED = 2026
const REPEATED = 0.02
const LATE = 0.05
/** How far back a repeat reaches, and how many orders' events are shuffled together. */
const WINDOW = 5000
const DAY_MS = 24 * 3600_000
/** The chain's events are dated over these days. A live event over 7 days old would raise an alert. */
export const DAYS = { fromMs: (Math.floor(Date.now() / DAY_MS) - 5) * DAY_MS, lengthMs: 5 * DAY_MS }

export type Sale = Sent<{ branch: string; delta: number }>
export type OrderStep = Sent<object> & { aggregateversion: number }

export interface Sent<Data = object> {
  specversion: '1.0'
  source: string
  id: string
  type: string
  subject: string
  time: string
  data: Data
}

/** A value for each level or order. */
export type Results = Map<string, string>

export interface Workload {
  about: string
  subject: 'stock' | 'orders'
  /** As a log would hand them over, repeats included. */
  events(count: number): Generator<Sent>
  /** What they must come to, tallied here and by none of the contestants. */
  expected(count: number): Results
}

type Random = () => number
type PickSku = (branchNumber: number, random: Random) => string

/** One of the SKUs that a branch carries. */
export const skuAt: PickSku = (branchNumber, random) =>
  `SKU-${(branchNumber * 7 + Math.floor(random() * SKUS_A_BRANCH) * (SKUS / SKUS_A_BRANCH)) % SKUS}`

export const WORKLOADS = {
  even: sales('even keys', skuAt),
  // Zipf's law: the n-th SKU sells 1/n as much as the first, which has a tenth of the events.
  skewed: sales('skewed keys', (_, random) => `SKU-${Math.floor((SKUS + 1) ** random()) - 1}`),
  hot: sales('one SKU with half of the events', (branch, random) =>
    random() < 0.5 ? 'SKU-0' : skuAt(branch, random),
  ),
  orders: {
    about: 'versioned orders, shuffled',
    subject: 'orders',
    events: (count) => withRepeats(shuffled(orderSteps(count))),
    expected: (count) => tally(orderSteps(count), (path, { type }) => (path ? `${path} ${type}` : type)),
  },
} satisfies Record<string, Workload>

/** The level that an event moves, or its order. */
export function targetOf({ subject, data }: Sent): string {
  return 'branch' in data ? `${subject} ${data.branch}` : subject
}

function sales(about: string, pickSku: PickSku): Workload {
  function* each(count: number): Generator<Sale> {
    const random = seeded(SEED)
    const below = (limit: number) => Math.floor(random() * limit)
    for (let index = 0; index < count; index++) {
      const branchNumber = below(BRANCHES)
      const branch = `B${branchNumber}`
      const timeMs = DAYS.fromMs + (index / count) * DAYS.lengthMs - (random() < LATE ? below(DAY_MS / 4) : 0)
      yield {
        specversion: '1.0',
        source: `/branches/${branch}`,
        id: `${below(2 ** 30).toString(16)}-${index}`,
        type: 'StockMovementRecorded',
        subject: pickSku(branchNumber, random),
        time: new Date(timeMs).toISOString(),
        data: { branch, delta: random() < 0.1 ? 24 : -1 - below(3) },
      }
    }
  }
  return {
    about,
    subject: 'stock',
    events: (count) => withRepeats(each(count)),
    expected: (count) => tally(each(count), (level = '0', { data }) => String(Number(level) + data.delta)),
  }
}

/** Each order is created, paid and then fulfilled or cancelled. */
function* orderSteps(count: number): Generator<OrderStep> {
  const random = seeded(SEED)
  for (let index = 0; index < count; index++) {
    const order = Math.floor(index / 3)
    yield {
      specversion: '1.0',
      source: `/branches/B${order % BRANCHES}`,
      id: `${Math.floor(random() * 2 ** 30).toString(16)}-${index}`,
      type:
        ['OrderCreated', 'OrderPaid'][index % 3] ?? (random() < 0.9 ? 'OrderFulfilled' : 'OrderCancelled'),
      subject: `order-${order}`,
      time: new Date(DAYS.fromMs + (index / count) * DAYS.lengthMs).toISOString(),
      aggregateversion: (index % 3) + 1,
      data: {},
    }
  }
}

function* shuffled<Event>(events: Iterable<Event>): Generator<Event> {
  const random = seeded(SEED + 1)
  const pool: Event[] = []
  const draw = () => pool.splice(Math.floor(random() * pool.length), 1)
  for (const event of events) if (pool.push(event) === WINDOW) yield* draw()
  while (pool.length > 0) yield* draw()
}

function* withRepeats<Event>(events: Iterable<Event>): Generator<Event> {
  const random = seeded(SEED + 2)
  const recent: Event[] = []
  let index = 0
  for (const event of events) {
    yield event
    recent[index++ % WINDOW] = event
    if (random() < REPEATED) yield recent[Math.floor(random() * recent.length)] as Event
  }
}

function tally<Event extends Sent>(
  events: Iterable<Event>,
  next: (before: string | undefined, event: Event) => string,
): Results {
  const results: Results = new Map()
  for (const event of events) results.set(targetOf(event), next(results.get(targetOf(event)), event))
  return results
}

/** How many results are missing, different or left over. */
export function countWrong(expected: Results, rows: readonly { target: string; result: string }[]): number {
  const found = new Map(rows.map(({ target, result }) => [target, result]))
  const targets = new Set([...expected.keys(), ...found.keys()])
  return [...targets].filter((target) => expected.get(target) !== found.get(target)).length
}

/** The items in lists of `size`, and a last one of the rest. */
export function* inParts<Item>(items: Iterable<Item>, size: number): Generator<Item[]> {
  let part: Item[] = []
  for (const item of items) {
    if (part.push(item) < size) continue
    yield part
    part = []
  }
  if (part.length > 0) yield part
}
