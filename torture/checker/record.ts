import type { Entry, Sent } from '../history.js'

export type Of<Is extends Entry['is']> = Extract<Entry, { is: Is }>

export type Kind = 'lost' | 'doubled' | 'out of order' | 'oversold' | 'undelivered' | 'wrong' | 'unproven'

export type Report = (kind: Kind, example: string) => void

/** An event, and what its sender knows of it. */
export interface Known extends Sent {
  name: string
  acknowledged: boolean
  /** The first final answer. */
  outcome?: string
}

/** One concern of the checker. It sees every entry in turn, and is then asked for its conclusions. */
export interface Rule {
  /** `event` is the one that a `sent` or an `answer` is about, as it was known before this entry. */
  see(entry: Entry, event: Known | undefined): void
  conclude(): void
}

export interface Context {
  report: Report
  /** By name. */
  events: ReadonlyMap<string, Known>
  /** The first delivery of each effect, in order. */
  webhooks: readonly Of<'webhook'>[]
}

export function append<Item>(lists: Map<string, Item[]>, key: string, item: Item): void {
  if (!lists.get(key)?.push(item)) lists.set(key, [item])
}

export function add(sums: Map<string, number>, key: string, amount: number): number {
  const sum = (sums.get(key) ?? 0) + amount
  sums.set(key, sum)
  return sum
}

/** Reports how the numbers found depart from those that must be there, those that may be, and a rising order. */
export function compareNumbers(
  report: Report,
  what: string,
  found: readonly number[],
  { must, may = must, loose = [], missing = 'lost' }: Expectation,
): void {
  const [seen, allowed, anywhere] = [new Set<number>(), new Set(may), new Set(loose)]
  let highest = 0
  for (const n of found) {
    if (seen.has(n)) report('doubled', `${what}: ${n} came twice`)
    else if (!allowed.has(n)) report('wrong', `${what}: ${n} should not be there`)
    else if (!anywhere.has(n) && n < highest) report('out of order', `${what}: ${n} came after ${highest}`)
    seen.add(n)
    if (!anywhere.has(n)) highest = Math.max(highest, n)
  }
  for (const n of must) if (!seen.has(n)) report(missing, `${what}: ${n} is missing`)
}

interface Expectation {
  must: readonly number[]
  may?: readonly number[]
  missing?: Kind
  /** Those that may come at any point. */
  loose?: readonly number[]
}
