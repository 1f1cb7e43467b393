import { EvenkeelError } from '../errors.js'
import { invalidField, isJsonMediaType } from './envelope.js'
import { arrayElements, parseJson } from './json.js'
import { limits } from './limits.js'
import { attributeText, quote, utf8Text } from './text.js'

type Headers = Readonly<Record<string, string | string[] | undefined>>

/**
 * The JSON text of each event in a message of the CloudEvents HTTP binding, in structured, batch
 * or binary mode, or in plain JSON. Header names are in lower case.
 */
export function eventsOfMessage(headers: Headers, body: Uint8Array): Iterable<string> {
  const contentType = String(headers['content-type'] ?? 'application/json')
  if (!isJsonMediaType(contentType)) {
    throw new EvenkeelError(
      'unsupported-media-type',
      `Content-Type ${quote(contentType)} is not supported. Send application/json, application/cloudevents+json or application/cloudevents-batch+json.`,
    )
  }
  const text = utf8Text(
    body,
    () => new EvenkeelError('malformed-json', 'The body is not UTF-8, which JSON must be.'),
  )
  const attributes = Object.entries(headers).filter(([name]) => name.startsWith('ce-'))
  if (attributes.length > 0 && !/^application\/cloudevents/i.test(contentType)) {
    const named = attributes.map(([header, value]): [string, string] => [
      header.slice('ce-'.length),
      headerValue(header, String(value)),
    ])
    return [fromBinaryMode(named, text)]
  }
  return /^\s*\[/.test(text) ? arrayElements(text) : [text]
}

/** The JSON format of an event that came as attributes and data apart. */
export function fromBinaryMode(attributes: readonly [string, string | null][], data: string): string {
  const members = attributes.map(([name, value]) => {
    if (name === 'data') throw invalidField(name, 'cannot be a header; the body is the data')
    return `${JSON.stringify(name)}:${JSON.stringify(value)}`
  })
  if (data.trim() !== '') {
    // The body is spliced in as written, so it must be one whole value. Intake refuses a longer one unread.
    if (data.length <= limits.eventBytes) parseJson(data)
    members.push(`"data":${data}`)
  }
  return `{${members.join()}}`
}

/** The binding asks for unquoting, then one round of percent-decoding, then strict UTF-8. */
function headerValue(header: string, value: string): string {
  const unquoted = /^".*"$/.test(value) ? value.slice(1, -1).replace(/\\(.)/g, '$1') : value
  const bytes = unquoted.replace(/%([0-9a-f]{2})/gi, (_, hex: string) =>
    String.fromCharCode(Number.parseInt(hex, 16)),
  )
  return attributeText(Buffer.from(bytes, 'latin1'), () =>
    invalidField(header, 'is not percent-encoded UTF-8'),
  )
}
