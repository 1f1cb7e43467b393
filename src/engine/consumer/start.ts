import { quote } from '../event/text.js'
import { parseTime } from '../event/time.js'
import type { Invalid } from '../options.js'

/** Where a new consumer begins in a Kafka topic. Later it counts only in a move to another topic, or if it names the consumer's own group. */
export type Start =
  | 'earliest'
  | 'latest'
  /** At the first record of this time or later. */
  | { time: string | Date }
  /** Where that group left off. It must have stopped. */
  | { group: string }

export function checkStart(start: Start | undefined, invalid: Invalid): void {
  if (start === undefined || start === 'earliest' || start === 'latest') return
  const [only, ...more] = Object.keys(Object(start))
  const { time, group } = Object(start) as { time: string; group: unknown }
  const valid = only === 'time' ? startMs(time) >= 0 : only === 'group' && isGroupId(group)
  if (valid && more.length === 0) return
  throw invalid(
    `must start at 'earliest', 'latest', { time } as a Date or an RFC 3339 time, or { group }, found ${quote(start)}`,
  )
}

/** NaN for what is no time. */
export function startMs(time: string | Date): number {
  return time instanceof Date ? time.getTime() : Math.ceil((parseTime(time) ?? Number.NaN) / 1000)
}

export function isGroupId(value: unknown): boolean {
  return typeof value === 'string' && /^[^\s\p{Cc}]{1,249}$/u.test(value)
}
