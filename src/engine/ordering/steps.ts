import type { Version } from './version.js'

/** What ordering needs to know of an event. One that lacks the member that its rule reads is applied as it comes. */
export interface Orderable {
  fingerprint: string
  version: Version | undefined
  /** The time that a `latest` stream declares. */
  micros: number | undefined
}

/** How far a key has come. */
export interface Cursor {
  /** The last version used up. */
  readonly last?: Version
  readonly newestMicros?: number
  /** While only observing: the runs of versions in the last epoch that were passed by, lowest first. */
  readonly unseen?: readonly (readonly [from: bigint, to: bigint])[]
}

/** What is stored about a key, as far as the events at hand need it. */
export interface KeyState<T> {
  cursor: Cursor
  /** The lowest of the events that wait for a missing version, in order. */
  early: readonly T[]
  /** Whether there are more of those than were loaded. */
  moreEarly: boolean
  /** The fingerprint of each applied or early version that an arrival also claims, by `versionName`. */
  taken: ReadonlyMap<string, string>
}

/**
 * Why an event is stale. `superseded`: a newer state is applied. `duplicate-version`: its version is
 * applied or parked, with the same content. `passed-over`: its version never applied, and its turn is past.
 */
export type Staleness = 'superseded' | 'duplicate-version' | 'passed-over'

export interface Step<T> {
  event: T
  /** An event with the verdict `gap` has a second step if its turn comes within the plan. */
  verdict: 'apply' | 'gap' | 'reset' | Staleness
  /** The key's cursor after this step. */
  cursor: Cursor
  /** While only observing: what enforcing would have done instead. */
  finding?: 'gap' | 'reset' | 'stale'
}

/**
 * What becomes of a key's events, step by step. Any first part of it may be carried out and the rest
 * planned anew, with the same result. So neither a failure nor throttling can change a key's order.
 */
export interface Plan<T> {
  steps: Step<T>[]
  /** False if it stops short, because it needs early events that were not loaded. */
  complete: boolean
  /** The lowest event that is still early afterwards. */
  firstEarly?: T
}
