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
  // They are joined, because a buffer for each of millions of short ones would fill the heap.
  let held: Buffer[] | undefined = []
  let opensArray: boolean | undefined
  let bytes = 0
  for await (const given of readLines(path, signal)) {
    const lines = given.filter((line) => String(line).trim() !== '')
    if (lines.length === 0) continue
    if (!held) {
      yield lines
      continue
    }
    const joined = Buffer.from(lines.map((line) => line.toString('latin1')).join('\n'), 'latin1')
    held.push(joined)
    bytes += joined.length
    opensArray ??= OPENS_ARRAY.test(String(lines[0]))
    if (!opensArray && lines.some(isEvent)) {
      for (const some of held)
        yield some
          .toString('latin1')
          .split('\n')
          .map((line) => Buffer.from(line, 'latin1'))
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
  if (!line.includes('{')) return false
  try {
    const { source, type } = JSON.parse(String(line).trim())
    return source !== undefined && type !== undefined
  } catch {
    return false
  }
}

function eventsOfDocument(path: string, held: readonly Buffer[]): string[] {
  const json = held
    .map((some) =>
      textOf(path, some)
        .split('\n')
        .map((line) => line.trim())
        .join('\n'),
    )
    .join('\n')
  try {
    JSON.parse(json)
  } catch (error) {
    throw new CommandError(
      `${nameOf(path)} is neither JSON nor an event a line, with a source and a type: ${messageOf(error)}. None of it was taken.`,
    )
  }
  const text = json.replaceAll('\n', ' ')
  return text.startsWith('[') ? [...arrayElements(text)] : [text]
}
