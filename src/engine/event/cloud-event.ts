import { EvenkeelError, messageOf } from '../errors.js'
import { type EventIdentity, invalidField } from './envelope.js'
import { nestedTooDeep } from './json.js'

/** A CloudEvent as a program writes it. Any further property is an extension attribute. */
export interface CloudEvent extends EventIdentity {
  /** Default `1.0`. */
  specversion?: string
  type: string
  /** The key. */
  subject: string
  time?: string | Date
  data?: unknown
  [extension: string]: unknown
}

export function toJson(event: Partial<CloudEvent>): string {
  try {
    return exactJson({ specversion: '1.0', ...event }) as string
  } catch (cause) {
    if (cause instanceof EvenkeelError) throw cause
    // Counting the levels on the way would slow every event, and only thousands of them fill the stack.
    if (cause instanceof RangeError && /call stack/.test(cause.message)) throw nestedTooDeep()
    const [problem] = messageOf(cause).split('\n')
    throw new EvenkeelError('invalid-event', `the event cannot be written as JSON: ${problem}`, { cause })
  }
}

/** As `JSON.stringify`, but a bigint becomes a string, and what would turn into null without a word throws. */
export function exactJson(given: unknown): string | undefined {
  return JSON.stringify(given, function (this: Record<string, unknown>, name, value: unknown) {
    const original = this[name]
    if ((typeof original === 'number' || original instanceof Date) && !Number.isFinite(Number(original)))
      throw invalidField(name, `is ${original}, which JSON cannot hold`)
    return typeof value === 'bigint' ? String(value) : value
  })
}
