/** A limited replay takes this many steps a second, so that its load is even. */
const STEPS_A_SECOND = 10
/** Lost time is made up for, but only this much of it, so that a stall is not followed by a burst. */
const MAKE_UP_MS = 500

/** Keeps one run of a replay to its rate, and tells its speed. Times are in milliseconds, by any one clock. */
export class Meter {
  /** The most events that one step may hold. */
  readonly stepLimit: number
  readonly #msEach: number
  readonly #startedMs: number
  #paidUntilMs: number
  #events = 0
  #firstBehind: number | undefined

  constructor(rate: number | null, nowMs: number) {
    this.stepLimit = rate === null ? Number.POSITIVE_INFINITY : Math.ceil(rate / STEPS_A_SECOND)
    this.#msEach = rate === null ? 0 : 1000 / rate
    this.#startedMs = nowMs
    this.#paidUntilMs = nowMs
  }

  /** How long to wait before applying this many events. Waiting first means that the rate is never passed. */
  admit(events: number, nowMs: number): number {
    this.#events += events
    this.#paidUntilMs = Math.max(this.#paidUntilMs, nowMs - MAKE_UP_MS) + events * this.#msEach
    return Math.max(0, this.#paidUntilMs - nowMs)
  }

  /** Takes how far the replay was behind the journal before and after a step, in any one unit. */
  reading(before: number, after: number, nowMs: number): { perSecond: number; secondsLeft: number | null } {
    this.#firstBehind ??= before
    const seconds = (nowMs - this.#startedMs) / 1000
    const gained = this.#firstBehind - after
    return {
      perSecond: this.#events / seconds,
      secondsLeft: after === 0 ? 0 : gained > 0 ? (after * seconds) / gained : null,
    }
  }
}
