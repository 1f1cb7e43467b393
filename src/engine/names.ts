import { EvenkeelError } from './errors.js'

/** Names become parts of schema and topic names, so they keep to what both allow. */
export function checkName(kind: 'a stream' | 'a consumer' | 'an effect', name: string): void {
  if (typeof name === 'string' && name.length <= 40 && /^[a-z][a-z0-9]*([-_][a-z0-9]+)*$/.test(name)) return
  throw new EvenkeelError(
    'invalid-definition',
    `${JSON.stringify(name)} cannot name ${kind}. Use up to 40 lower-case letters and digits, with single - or _ between words.`,
  )
}

/** What Kafka allows as a topic's name. */
export function isTopicName(name: unknown): boolean {
  return typeof name === 'string' && /^(?!\.\.?$)[\w.-]{1,249}$/.test(name)
}
