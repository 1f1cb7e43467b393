import { inspect } from 'node:util'

/** The stable code of each failure that the engine reports on purpose. */
export type ErrorCode =
  | 'invalid-definition'
  | 'invalid-option'
  | 'malformed-json'
  | 'invalid-event'
  | 'invalid-effect'
  | 'unsupported-media-type'
  | 'limit-exceeded'
  | 'overloaded'
  | 'database-unavailable'
  | 'database-unsuitable'
  | 'broker-unavailable'
  | 'broker-unsuitable'
  | 'topic-unavailable'
  | 'log-elsewhere'
  | 'log-moved'
  | 'directory-in-use'
  | 'directory-unusable'
  | 'storage-failed'
  | 'store-too-new'
  | 'migration-needed'
  | 'migration-failed'
  | 'transaction-misused'
  | 'handler-timeout'
  | 'unknown-consumer'
  | 'not-parked'
  | 'no-loss'
  | 'wrong-action'
  | 'unknown-replay'
  | 'unknown-key'
  | 'replay-failed'
  | 'backup-refused'
  | 'invalid-backup'
  | 'no-intake'
  | 'engine-stopped'

/** The event, and the field of it, that an error is about. */
export interface ErrorLocation {
  /** The event's place among those sent together, from 0. */
  index?: number
  source?: string
  id?: string
  field?: string
}

/** A failure whose message says what was found and what to do. Tell them apart by `code`. */
export class EvenkeelError extends Error {
  override readonly name = 'EvenkeelError'
  readonly code: ErrorCode
  readonly location: ErrorLocation

  constructor(code: ErrorCode, message: string, options: { cause?: unknown; location?: ErrorLocation } = {}) {
    super(message, 'cause' in options ? { cause: options.cause } : undefined)
    this.code = code
    this.location = options.location ?? {}
  }
}

export function hasCode(error: unknown, ...codes: ErrorCode[]): error is EvenkeelError {
  return error instanceof EvenkeelError && codes.includes(error.code)
}

/** The text of anything that can be thrown. */
export function messageOf(error: unknown): string {
  // A refused connection to a name with several addresses has no message of its own.
  if (error instanceof AggregateError && error.message === '') return error.errors.map(messageOf).join('; ')
  if (error instanceof Error) return String(error.message)
  return typeof error === 'string' ? error : inspect(error)
}
