import { messageOf } from '../engine/errors.js'
import { arrayElements } from '../engine/event/json.js'
import { limits } from '../engine/event/limits.js'
import { CommandError } from './failure.js'
import { nameOf, readLines, textOf } from './text-input.js'

const OPENS_ARRAY = /^\s*\[\s*(?:[{\]]|$)/

/**
 * The events of a file, each as one line and otherwise as written: JSON Lines as they come, or else one
 * JSON object or array. A broken line is passed on, to be set aside in its turn. A broken array throws.
 */
export async function* readEvents(path: string, signal?: AbortSignal): AsyncGenerator<(Buffer | string)[]> {
  // Lines are held until one shows that each is an event, since the first may be a broken one.
  let held: Buffer[] | undefined = []
  let bytes = 0
  for await (const given of readLines(path, signal)) {
    const lines = given.filter((line) => String(line).trim() !== '')
    if (lines.length === 0) continue
    if (!held) {
      yield lines
      continue
    }
    for (const line of lines) {
      held.push(line)
      bytes += line.length
    }
    if (!OPENS_ARRAY.test(String(held[0])) && lines.some(isEvent)) {
      yield held
      held = undefined
    } else if (bytes > limits.requestBytes) {
      throw new CommandError(
        `${nameOf(path)} does not have an event a line, and is over the limit of 16 MiB for one JSON value.`,
      )
    }
  }
  if (held?.length) yield eventsOfDocument(path, held)
}

function isEvent(line: Buffer): boolean {
  try {
    const { source, type } = JSON.parse(String(line).trim())
    return source !== undefined && type !== undefined
  } catch {
    return false
  }
}

function eventsOfDocument(path: string, bytes: readonly Buffer[]): string[] {
  const lines = bytes.map((line) => textOf(path, line))
  try {
    JSON.parse(lines.join('\n'))
  } catch (error) {
    throw new CommandError(
      `${nameOf(path)} is neither JSON nor an event a line, with a source and a type: ${messageOf(error)}. None of it was taken.`,
    )
  }
  const text = lines.join(' ')
  return text.startsWith('[') ? [...arrayElements(text)] : [text]
}
