import { EvenkeelError } from '../errors.js'
import { parseJson } from './json.js'
import { limits } from './limits.js'
import { quote, recordText } from './text.js'
import { parseTime } from './time.js'

/** What tells one event from every other. */
export interface EventIdentity {
  source: string
  id: string
}

/** A CloudEvent whose attributes are checked. Its data is not, yet, and a missing `id` is empty. */
export interface Envelope extends EventIdentity {
  type: string
  subject: string
  timeMicros: number | undefined
  version: bigint | undefined
  epoch: bigint
  dataVersion: bigint
  data: unknown
  attributes: Readonly<Record<string, unknown>>
}

type Attributes = Record<string, unknown>

/** CloudEvents allows neither control characters nor lone surrogates in an attribute. */
const FORBIDDEN_IN_ATTRIBUTE = /[\p{Cc}\p{Cs}]/u
export const LARGEST_VERSION = 2n ** 63n - 1n

export function invalidField(field: string, problem: string): EvenkeelError {
  return new EvenkeelError('invalid-event', `${field} ${problem}`, { location: { field } })
}

export function parseEnvelope(record: Buffer): Envelope {
  return readEnvelope(parseJson(recordText(record)))
}

export function isJsonMediaType(contentType: string): boolean {
  return /^[\w.+-]+\/(?:[\w.+-]+\+)?json\s*(?:;|$)/i.test(contentType)
}

/** Checks a parsed event against CloudEvents 1.0 and its JSON format, where null stands for absent. */
export function readEnvelope(value: unknown): Envelope {
  if (typeof value !== 'object' || value === null || Array.isArray(value)) {
    const found = Array.isArray(value) ? 'an array' : quote(value)
    throw new EvenkeelError('invalid-event', `an event must be a JSON object, found ${found}`)
  }
  const attributes = value as Attributes
  for (const name in attributes) checkMember(name, attributes[name])

  const specversion = text(attributes, 'specversion')
  if (specversion !== '1.0') throw invalidField('specversion', `must be "1.0", found ${quote(specversion)}`)
  if (attributes.datacontenttype != null && !isJsonMediaType(text(attributes, 'datacontenttype'))) {
    throw invalidField('datacontenttype', `must be a JSON type, found ${quote(attributes.datacontenttype)}`)
  }
  return {
    id: attributes.id == null || attributes.id === '' ? '' : text(attributes, 'id'),
    source: text(attributes, 'source'),
    type: text(attributes, 'type'),
    subject: text(attributes, 'subject'),
    timeMicros: time(attributes),
    version: wholeNumber(attributes, 'aggregateversion', 1n),
    epoch: wholeNumber(attributes, 'aggregateepoch', 0n) ?? 0n,
    dataVersion: wholeNumber(attributes, 'dataversion', 1n) ?? 1n,
    data: attributes.data ?? {},
    attributes,
  }
}

function checkMember(name: string, value: unknown): void {
  if (name === 'data' || value === null) return
  if (name === 'data_base64') throw invalidField(name, 'is not supported; send the payload as JSON in data')
  // Passing over a misspelt `aggregateVersion` would lose what the sender meant by it.
  if (!/^[a-z0-9]+$/.test(name)) {
    throw invalidField(quote(name), 'is not an attribute name; CloudEvents allows only a-z and 0-9')
  }
  if (typeof value === 'object') throw invalidField(name, 'must be a string, a number or a boolean')
  if (typeof value === 'string' && FORBIDDEN_IN_ATTRIBUTE.test(value)) {
    throw invalidField(name, `must not hold a control character or a lone surrogate, found ${quote(value)}`)
  }
}

function text(attributes: Attributes, name: string): string {
  const value = attributes[name]
  if (value == null || value === '') throw invalidField(name, 'is required')
  if (typeof value !== 'string') throw invalidField(name, `must be a string, found ${quote(value)}`)
  if (value.length > limits.attributeCharacters) {
    throw invalidField(name, `is longer than the limit of ${limits.attributeCharacters} characters`)
  }
  return value
}

function time(attributes: Attributes): number | undefined {
  if (attributes.time == null) return undefined
  const micros = typeof attributes.time === 'string' ? parseTime(attributes.time) : undefined
  if (micros !== undefined) return micros
  throw invalidField(
    'time',
    `must be an RFC 3339 time with an offset, such as 2026-03-04T09:30:00Z, found ${quote(attributes.time)}`,
  )
}

function wholeNumber(attributes: Attributes, name: string, least: bigint): bigint | undefined {
  const value = attributes[name]
  if (value == null) return undefined
  const number = /^\d{1,19}$/.test(String(value)) ? BigInt(String(value)) : -1n
  if (number >= least && number <= LARGEST_VERSION) return number
  throw invalidField(name, `must be a whole number from ${least} to 2^63 - 1, found ${quote(value)}`)
}
