import { type EventIdentity, invalidField } from './envelope.js'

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
  return JSON.stringify(
    { specversion: '1.0', ...event },
    function (this: Record<string, unknown>, name, value: unknown) {
      // JSON would turn these into null without a word.
      const original = this[name]
      if ((typeof original === 'number' || original instanceof Date) && !Number.isFinite(Number(original)))
        throw invalidField(name, `is ${original}, which JSON cannot hold`)
      return typeof value === 'bigint' ? String(value) : value
    },
  )
}
