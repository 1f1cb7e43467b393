import { EvenkeelError, messageOf } from '../errors.js'
import { limits } from './limits.js'

/** A number with under 16 digits and no exponent always survives `JSON.parse`. */
const MAY_LOSE_DIGITS = /(?:^|[:,[])\s*-?(?:[\d.]{16}|[\d.]+[eE])/
const STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g

/** Parses JSON without changing a number: one that a double cannot hold comes out as a string. */
export function parseJson(text: string): unknown {
  let value: unknown
  try {
    value = JSON.parse(text)
  } catch (error) {
    throw new EvenkeelError('malformed-json', `malformed JSON: ${messageOf(error)}`)
  }
  if (!MAY_LOSE_DIGITS.test(text)) return value
  return JSON.parse(
    text.replace(STRING_OR_NUMBER, (token) => (token[0] === '"' || survives(token) ? token : `"${token}"`)),
  )
}

function survives(literal: string): boolean {
  const number = Number(literal)
  return Number.isFinite(number) && significantDigits(literal) === significantDigits(String(number))
}

function significantDigits(literal: string): string {
  return /[1-9](?:\d*[1-9])?/.exec(literal.replace(/[eE].*|\./g, ''))?.[0] ?? ''
}

export function nestedTooDeep(): EvenkeelError {
  const message = `data is nested deeper than the limit of ${limits.eventDepth} levels`
  return new EvenkeelError('invalid-event', message, { location: { field: 'data' } })
}

/** One spelling for each JSON value: keys sorted, no spacing. `depth` is the value's own level of nesting. */
export function canonicalJson(value: unknown, depth: number): string {
  if (typeof value !== 'object' || value === null) return JSON.stringify(value)
  if (depth > limits.eventDepth) throw nestedTooDeep()
  if (Array.isArray(value)) return `[${value.map((item) => canonicalJson(item, depth + 1)).join()}]`
  const object = value as Record<string, unknown>
  // This runs for every event, and `sort`, `map` and `join` each allocate several times what they return.
  const keys = Object.keys(object)
  if (keys.some((key, index) => index > 0 && key < (keys[index - 1] as string))) keys.sort()
  let members = ''
  for (const key of keys)
    members += `${members && ','}${JSON.stringify(key)}:${canonicalJson(object[key], depth + 1)}`
  return `{${members}}`
}

/**
 * The text of each element of a JSON array, as it was written, so that the log keeps what was
 * sent. Only the outer brackets are checked here; parsing the elements checks the rest.
 */
export function* arrayElements(text: string): Generator<string> {
  const array = text.trim()
  if (!array.endsWith(']')) {
    throw new EvenkeelError('malformed-json', 'Malformed JSON: the array does not end with "]".')
  }
  let start = 1
  let depth = 0
  let inString = false
  for (let at = 1; at < array.length - 1; at++) {
    const character = array[at]
    if (inString) {
      if (character === '\\') at++
      else if (character === '"') inString = false
    } else if (character === '"') inString = true
    else if (character === '{' || character === '[') depth++
    else if (character === '}' || character === ']') depth--
    else if (character === ',' && depth === 0) {
      yield array.slice(start, at).trim()
      start = at + 1
    }
  }
  const last = array.slice(start, -1).trim()
  if (last !== '' || start > 1) yield last
}
