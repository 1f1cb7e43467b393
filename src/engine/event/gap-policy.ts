import { checkFunctions, checkOptions, type Invalid } from '../options.js'
import type { JsonRange } from '../ordering/version.js'

/** The versions that a key waits for. */
export interface Gap extends JsonRange {
  consumer: string
  stream: string
  key: string
}

/** What happens while a key waits for a version. Without `ask` or `skipAfterMs`, it is left to an operator. */
export interface GapPolicy {
  /** Default 30,000. */
  alertAfterMs?: number
  /** Asks the producer to send the missing versions. It is called outside any transaction. */
  ask?: (gap: Gap) => unknown
  /** How old a gap is at the first `ask`, and the pause before each further one. Default 10,000. */
  askEveryMs?: number
  /** Goes on without the missing versions after this long, once all that was ingested by then has been read. */
  skipAfterMs?: number
}

export type FullGapPolicy = GapPolicy & { alertAfterMs: number; askEveryMs: number }

const YEAR_MS = 365 * 86_400_000

export function completeGapPolicy(policy: GapPolicy, invalid: Invalid): FullGapPolicy {
  checkOptions(policy, ['alertAfterMs', 'ask', 'askEveryMs', 'skipAfterMs'], invalid, 'gaps')
  const { alertAfterMs = 30_000, ask, askEveryMs = 10_000, skipAfterMs } = policy
  checkFunctions({ 'gaps.ask': ask }, invalid)
  for (const [name, ms] of Object.entries({ alertAfterMs, askEveryMs, skipAfterMs })) {
    if (ms !== undefined && !(Number.isInteger(ms) && ms >= 0 && ms <= YEAR_MS))
      throw invalid(`needs whole milliseconds, up to a year, as gaps.${name}`)
  }
  return { alertAfterMs, ask, askEveryMs, skipAfterMs }
}
