import { messageOf } from '../engine/errors.js'
import { arrayElements } from '../engine/event/json.js'
import { limits } from '../engine/event/limits.js'
import { CommandError } from './failure.js'
import { nameOf, readLines } from './text-input.js'

/**
 * The events of a file, each as one line and otherwise as written: JSON Lines as they come, or else one
 * JSON object or array. A broken line is passed on, to be set aside in its turn. A broken array throws.
 */
export async function* readEvents(path: string): AsyncGenerator<string[]> {
  let document: string[] | undefined = []
  let length = 0
  for await (const given of readLines(path)) {
    const lines = given.map((line) => line.trim()).filter((line) => line !== '')
    if (document?.length === 0 && lines[0]?.startsWith('{') && !problemOf(lines[0])) document = undefined
    if (document) {
      for (const line of lines) document.push(line)
      length += lines.reduce((sum, line) => sum + line.length, 0)
      if (length > limits.requestBytes)
        throw new CommandError(
          `${nameOf(path)} is over the limit of 16 MiB for one JSON value. Write an event a line.`,
        )
    } else if (lines.length > 0) yield lines
  }
  if (document?.length) yield eventsOfDocument(path, document)
}

function eventsOfDocument(path: string, lines: string[]): string[] {
  const problem = problemOf(lines.join('\n'))
  const text = lines.join(' ')
  if (!problem) return text.startsWith('[') ? [...arrayElements(text)] : [text]
  // Only the first of its lines may be what is broken.
  if (!text.startsWith('[') && lines.length > 1 && !problemOf(lines[1] as string)) return lines
  throw new CommandError(
    `${nameOf(path)} is neither JSON nor an event a line: ${problem}. None of it was taken.`,
  )
}

function problemOf(text: string): string | undefined {
  try {
    JSON.parse(text)
    return undefined
  } catch (error) {
    return messageOf(error)
  }
}
