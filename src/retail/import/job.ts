import type { CloudEvent } from 'evenkeel'
import type { Account } from './reading/account.js'
import type { StockService } from './service.js'

export const MOST_PREVIEWED = 1000

/** A file whose every row is sound. Its rows are set aside, so the file itself may change meanwhile. */
export interface CheckedFile {
  path: string
  id: string
  /** Null for a file of several, or of products. */
  branch: string | null
  /** Its first and last instant, in microseconds since 1970. */
  period?: { from: number; to: number }
  /** Rows to import. */
  rowCount: number
  /** Rows of quantity 0. */
  skipped: number
  /** Rows that became one with another row of their SKU. */
  merged: number
  /** Rows whose local time the zone had twice, or not at all. */
  atClockChange: number
  /** Movements dated ahead of now, which the ledger dates at their ingestion. */
  inFuture: number
  reading: Account
  close(): void
}

/** How a file stands to the store. Its `rowCount` is `fresh`, `repeated` and `live` together. */
export interface Comparison {
  fresh: number
  /** Imported before, and so passed over. */
  repeated: number
  /** Rows that their branch also sent live. */
  live: number
  /** Of the fresh rows, how many a later count already includes. */
  absorbed: number
  /** The SKUs that a full count sets to 0, because it does not list them. */
  zeroed: number
  /** Whether there is anything to store. */
  changes: boolean
  preview?: Preview
}

/** What an import would change: the first levels or products, and whether there are more. */
export interface Preview {
  changes: { sku: string; branch?: string; from: string | null; to: string }[]
  more: boolean
}

/** Stores events. `tally` says which of the comparison's counts each of them goes to, if it applies. */
export type Send = (events: readonly CloudEvent[], tally: 'fresh' | 'zeroed' | 'live') => Promise<void>

/** The import of one file, whatever its kind. */
export interface Job {
  file: CheckedFile
  /** Throws where importing the file might lose or double something. `resumed` is for an import that was cut short. */
  compare(service: StockService, resumed: boolean, onProgress: (part: number) => void): Promise<Comparison>
  /** Sends what the last comparison found to be new. */
  store(service: StockService, send: Send, onProgress: (part: number) => void): Promise<void>
}
