import { isDeepStrictEqual } from 'node:util'
import type { Registered } from '../consumer/registration.js'
import { fromLog, type LoadWork } from '../consumer/work.js'
import {
  type Bookmark,
  type Break,
  type Partition,
  partitionName,
  pastSlices,
  type Read,
  type Slice,
} from '../log/log.js'

/** A batch that is read and parsed, and has not touched the store. */
export interface Prepared {
  from: readonly Bookmark[]
  slices: Slice[]
  breaks: Break[]
  count: number
  /** It reached its limit, so the lane is behind. */
  full: boolean
  work: LoadWork
}

/** Prepares a lane's batches. While the lane is behind it keeps one ahead, so Node parses while PostgreSQL writes. */
export class NextBatch {
  readonly #registered: Registered
  readonly #read: Read
  readonly #lastTurn = new Map<string, number>()
  #turns = 0
  #ahead: Prepared | undefined

  constructor(registered: Registered, read: Read) {
    this.#registered = registered
    this.#read = read
  }

  /** The one ahead counts only if it starts at these very places. After a failure or a new share, it does not. */
  async at(from: readonly Bookmark[], limit: number): Promise<Prepared> {
    const ahead = this.#ahead
    this.#ahead = undefined
    const fits =
      ahead && ahead.count <= 2 * limit && isDeepStrictEqual(ahead.from.map(placeOf), from.map(placeOf))
    return fits ? ahead : this.#prepare(from, limit)
  }

  /** Prepares what will follow a batch if that commits. An error is left for `at` to meet again. */
  async after({ from, slices, full }: Prepared, limit: number): Promise<void> {
    if (!full) return
    this.#ahead = await this.#prepare(from, limit, slices).catch(() => undefined)
  }

  async #prepare(
    from: readonly Bookmark[],
    limit: number,
    underWay: readonly Slice[] = [],
  ): Promise<Prepared> {
    const lastTurnOf = (partition: Partition) => this.#lastTurn.get(partitionName(partition)) ?? 0
    const inTurn = from.toSorted((a, b) => lastTurnOf(a) - lastTurnOf(b))
    const { slices, breaks } = await this.#read(inTurn, limit, underWay)
    for (const { to } of slices) this.#lastTurn.set(partitionName(to), ++this.#turns)
    const count = slices.reduce((sum, { records }) => sum + records.length, 0)
    return {
      from: pastSlices(from, underWay),
      slices,
      breaks,
      count,
      full: count >= limit,
      work: await fromLog(this.#registered, slices),
    }
  }
}

function placeOf(bookmark: Bookmark): unknown {
  return [partitionName(bookmark), bookmark.offset, bookmark.leaderEpoch]
}
