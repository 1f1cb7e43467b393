import { createReadStream } from 'node:fs'
import { addAbortSignal } from 'node:stream'
import { limits } from '../engine/event/limits.js'
import { CommandError } from './failure.js'

const utf8 = new TextDecoder('utf-8', { fatal: true })

export function nameOf(path: string): string {
  return path === '-' ? 'Standard input' : path
}

/**
 * The lines of a file, or with `-` of standard input: as many at a time as have come. They stay bytes,
 * so that one bad line need not spoil the others. The signal ends standard input where it has got to.
 */
export async function* readLines(path: string, signal?: AbortSignal): AsyncGenerator<Buffer[]> {
  const input = path === '-' ? process.stdin : createReadStream(path)
  if (signal && path === '-') addAbortSignal(signal, input)
  const toBytes = (line: string) => Buffer.from(line, 'latin1')
  let rest = ''
  try {
    for await (const chunk of input.setEncoding('latin1')) {
      const lines: string[] = chunk.split(/\r\n?|\n/)
      lines[0] = rest + lines[0]
      rest = lines.pop() as string
      if (lines.length > 0) yield lines.map(toBytes)
      if (rest.length > limits.requestBytes)
        throw new CommandError(`${nameOf(path)} has a line that is over the limit of 16 MiB.`)
    }
  } catch (error) {
    if ((error as Error).name !== 'AbortError') throw error
  }
  yield [toBytes(rest)]
}

/** A line of a file that must be UTF-8 throughout, without its outer spaces. */
export function textOf(path: string, line: Buffer): string {
  try {
    // UTF-16 without a byte-order mark can pass for UTF-8.
    if (!line.includes(0)) return utf8.decode(line).trim()
  } catch {}
  throw new CommandError(`${nameOf(path)} is not UTF-8 text. Save it as UTF-8.`)
}
