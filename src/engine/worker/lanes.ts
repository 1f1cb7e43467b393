import { type Partition, partitionName } from '../log/log.js'

/** A move costs a batch that was prepared, so it must take this much off the heaviest lane. */
const WORTHWHILE = { share: 0.2, events: 1000 }

/** Which lane has which of a process's partitions. No two have the same one at once. */
export class Lanes {
  readonly count: number
  readonly #partitions: () => Partition[]
  readonly #wake: () => void
  /** Where a partition belongs, if that is not by its place in the list. */
  readonly #moved = new Map<string, number>()
  readonly #held: Set<string>[]

  /** `wake` is called when a partition may be waiting for its new lane. */
  constructor(count: number, partitions: () => Partition[], wake: () => void) {
    this.count = count
    this.#partitions = partitions
    this.#wake = wake
    this.#held = Array.from({ length: count }, () => new Set())
  }

  /** The partitions of a lane's next batch. It holds them until it asks again, and lets go of the others. */
  take(lane: number): Partition[] {
    const before = this.#held[lane] as Set<string>
    const isFree = (name: string) => this.#held.every((held) => held === before || !held.has(name))
    const taken = this.#partitions().filter(
      (partition, index) => this.#laneOf(partition, index) === lane && isFree(partitionName(partition)),
    )
    const held = new Set(taken.map(partitionName))
    this.#held[lane] = held
    if ([...before].some((name) => !held.has(name))) this.#wake()
    return taken
  }

  /** Evens out the backlogs, longest first. So a hot partition comes to have a lane to itself. */
  balance(backlogOf: (partition: Partition) => number): void {
    const waiting = this.#partitions()
      .map((partition, index) => ({
        partition,
        lane: this.#laneOf(partition, index),
        backlog: backlogOf(partition),
      }))
      .filter(({ backlog }) => backlog > 0)
      .sort((a, b) => b.backlog - a.backlog)
    const [now, then] = [this.#held.map(() => 0), this.#held.map(() => 0)]
    const moves = waiting.map(({ partition, lane, backlog }) => {
      const lightest = then.indexOf(Math.min(...then))
      now[lane] = (now[lane] as number) + backlog
      then[lightest] = (then[lightest] as number) + backlog
      return [partitionName(partition), lightest] as const
    })
    const gain = Math.max(...now) - Math.max(...then)
    if (gain < Math.max(WORTHWHILE.events, WORTHWHILE.share * Math.max(...now))) return
    for (const [name, lane] of moves) this.#moved.set(name, lane)
    this.#wake()
  }

  #laneOf(partition: Partition, index: number): number {
    return this.#moved.get(partitionName(partition)) ?? index % this.count
  }
}
