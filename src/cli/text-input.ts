import { createReadStream } from 'node:fs'
import { CommandError } from './failure.js'

export function nameOf(path: string): string {
  return path === '-' ? 'Standard input' : path
}

/** The lines of a UTF-8 file, or with `-` of standard input: as many at a time as have come. */
export async function* readLines(path: string): AsyncGenerator<string[]> {
  const decoder = new TextDecoder('utf-8', { fatal: true })
  function decode(bytes?: Buffer): string {
    try {
      const text = decoder.decode(bytes, { stream: bytes !== undefined })
      // UTF-16 without a byte-order mark can pass for UTF-8.
      if (!text.includes('\0')) return text
    } catch {}
    throw new CommandError(`${nameOf(path)} is not UTF-8 text. Save it as UTF-8.`)
  }

  let rest = ''
  for await (const bytes of path === '-' ? process.stdin : createReadStream(path)) {
    const lines = decode(bytes).split(/\r\n?|\n/)
    lines[0] = rest + lines[0]
    rest = lines.pop() as string
    if (lines.length > 0) yield lines
  }
  yield [rest + decode()]
}
