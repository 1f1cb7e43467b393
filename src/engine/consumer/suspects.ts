import { type Position, partitionName, type Slice } from '../log/log.js'
import { backoffMs } from './pace.js'

const LONGEST_PAUSE_MS = 60_000

interface Suspect {
  /** A failing event may lie anywhere before this offset. */
  until: number
  limit: number
  failures: number
  retryAtMs: number
}

export interface PlannedRead {
  from: Position[]
  limit: number
}

/**
 * Narrows a failed batch down to the event that fails. Its partitions are tried one by one, and a
 * failing one in ever smaller parts, so that all before that event still applies. The event itself
 * is then retried with backoff, and its partition waits behind it.
 */
export class Suspects {
  readonly #byPartition = new Map<string, Suspect>()

  /** The reads that are due: one for all sound partitions together, and one for each suspect. */
  plan(positions: readonly Position[], limit: number, nowMs: number): PlannedRead[] {
    const sound: Position[] = []
    const alone: PlannedRead[] = []
    for (const position of positions) {
      const suspect = this.#byPartition.get(partitionName(position))
      if (!suspect || position.offset >= suspect.until) {
        this.#byPartition.delete(partitionName(position))
        sound.push(position)
      } else if (suspect.retryAtMs <= nowMs) {
        alone.push({ from: [position], limit: Math.min(suspect.limit, limit) })
      }
    }
    return sound.length > 0 ? [{ from: sound, limit }, ...alone] : alone
  }

  /** Notes a failed batch. Returns the slice if it was one event, which is then known to be the cause. */
  failed(slices: readonly Slice[], nowMs: number): Slice | undefined {
    const [first] = slices
    const culprit = slices.length === 1 && first?.records.length === 1 ? first : undefined
    for (const slice of slices) {
      const failures = culprit ? (this.#byPartition.get(partitionName(slice))?.failures ?? 0) + 1 : 0
      this.#byPartition.set(partitionName(slice), {
        until: slice.end,
        limit: slices.length > 1 ? slice.records.length : Math.ceil(slice.records.length / 2),
        failures,
        retryAtMs: culprit ? nowMs + backoffMs(failures, LONGEST_PAUSE_MS) : nowMs,
      })
    }
    return culprit
  }
}
