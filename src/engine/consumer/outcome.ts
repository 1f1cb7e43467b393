import { storableText } from '../event/text.js'

const BRAND: unique symbol = Symbol.for('evenkeel.refusal')

/** A handler's final no to an event. Make one with `refuse`. */
export class Refusal {
  readonly reason: string
  readonly [BRAND] = true

  /** A consumer may come with its own copy of this package, and its refusals must still count. */
  static [Symbol.hasInstance](value: unknown): boolean {
    return typeof value === 'object' && value !== null && BRAND in value
  }

  constructor(reason: string) {
    this.reason = storableText(String(reason))
  }
}

/**
 * Return this from a handler to refuse an event. The refusal is final, and a repeat gets the same
 * answer. It undoes nothing that the handler has written, so decide first.
 */
export function refuse(reason: string): Refusal {
  return new Refusal(reason)
}
