import { storableText } from '../event/text.js'

/** A handler's final no to an event. Make one with `refuse`. */
export class Refusal {
  readonly reason: string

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
