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
  return exactJson({ specversion: '1.0', ...event }) as string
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
