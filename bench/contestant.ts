import type { Workload } from './workload.js'

export interface Contestant {
  name: string
  /** Where its final levels are, as `sku`, `branch` and `on_hand`. */
  levelsTable: string
  /** Sets up an empty database and fills the log. Only `drain` is timed. */
  prepare(url: string, workload: Workload): Promise<{ drain(): Promise<void>; close(): Promise<void> }>
}
