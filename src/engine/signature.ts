import { storableText } from './event/text.js'
import { invalidOption } from './options.js'

/** Who decides, and why. */
export interface Signature {
  by: string
  note?: string | null
}

/** A signature on record. */
export interface Signed {
  by: string
  note: string | null
  at: string
}

export function checkSignature({ by }: Signature): void {
  if (typeof by !== 'string' || by.trim() === '')
    throw invalidOption('Say who decides, with by. It is kept in the record.')
}

export function storableSignature({ by, note }: Signature): Omit<Signed, 'at'> {
  return { by: storableText(by), note: note ? storableText(note) : null }
}
