import { messageOf } from '../errors.js'
import { readEnvelope } from '../event/envelope.js'
import { parseJson } from '../event/json.js'
import { quote, storableText } from '../event/text.js'
import type { Slice } from '../log/log.js'

const LONGEST_MESSAGE = 1000

/** Says which event fails and why, in text that can be stored whatever was thrown. */
export function describeFailure({ records: [record] }: Slice, error: unknown): string {
  return storableText(`${nameOf(String(record?.value))} fails: ${messageOf(error).slice(0, LONGEST_MESSAGE)}`)
}

function nameOf(json: string): string {
  try {
    const { type, id, source, subject } = readEnvelope(parseJson(json))
    return `${type} ${quote(id)} from ${quote(source)} for ${quote(subject)}`
  } catch {
    return 'An unreadable record'
  }
}
