import { isUtf8 } from 'node:buffer'
import { EvenkeelError } from '../errors.js'

const utf8 = new TextDecoder('utf-8', { fatal: true })

/** The text of UTF-8 bytes, without any byte-order mark. */
export function utf8Text(bytes: Uint8Array, failure: () => Error): string {
  try {
    return utf8.decode(bytes)
  } catch {
    throw failure()
  }
}

/** The text of an attribute. There a byte-order mark is a character like any other, as it is within JSON. */
export function attributeText(bytes: Buffer, failure: () => Error): string {
  if (!isUtf8(bytes)) throw failure()
  return bytes.toString()
}

export function recordText(bytes: Uint8Array): string {
  return utf8Text(bytes, () => new EvenkeelError('malformed-json', 'the record is not UTF-8 text'))
}

/** Text that PostgreSQL can store: each NUL and lone surrogate becomes U+FFFD. */
export function storableText(text: string): string {
  const wellFormed = text.toWellFormed()
  return wellFormed.includes('\0') ? wellFormed.replaceAll('\0', '\uFFFD') : wellFormed
}

/** A value as a message shows it: quoted, escaped and short. */
export function quote(value: unknown): string {
  const text = typeof value === 'bigint' ? String(value) : (JSON.stringify(value) ?? 'nothing')
  return text.length > 80 ? `${text.slice(0, 77).toWellFormed()}...` : text
}

/** Names an event in a message. */
export function describeEvent({ type, id, source }: { type: string; id: string; source: string }): string {
  return `${quote(type)} ${quote(id)} from ${quote(source)}`
}
