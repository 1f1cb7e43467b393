import { messageOf } from './errors.js'
import { storableText } from './event/text.js'

const LONGEST_ERROR = 1000

/** Whatever was thrown, as text that can be stored. A query builder's own message hides the database's, its cause. */
export function describeError(error: unknown): string {
  const { cause } = Object(error) as Error
  const addsToIt = cause instanceof Error && !messageOf(error).includes(startOf(cause))
  return storableText((addsToIt ? [error, cause] : [error]).map(startOf).join(': '))
}

function startOf(error: unknown): string {
  return messageOf(error).slice(0, LONGEST_ERROR)
}
