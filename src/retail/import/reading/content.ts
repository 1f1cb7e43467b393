import { createReadStream } from 'node:fs'
import { stat } from 'node:fs/promises'
import { setImmediate } from 'node:timers/promises'
import { ImportError } from '../options.js'

const CHUNK_BYTES = 64 * 1024

/** A path, or an upload. That is never written to disk under a name, so not even a crash leaves it behind. */
export type GivenFile = string | { name: string; bytes: Buffer }

/** A file's bytes. A till may go on writing; what it adds beyond `size` is left for the next import. */
export interface Content {
  size: number
  /** From the start, each time. */
  read(): AsyncIterable<Buffer>
}

export function pathOf(file: GivenFile): string {
  return typeof file === 'string' ? file : file.name
}

export async function contentOf(file: GivenFile): Promise<Content> {
  if (typeof file !== 'string') return { size: file.bytes.length, read: () => inChunks(file.bytes) }
  const found = await stat(file).catch((error: NodeJS.ErrnoException) => {
    throw new ImportError(error.code === 'ENOENT' ? 'There is no such file.' : `${error.message}.`)
  })
  if (!found.isFile()) throw new ImportError('This is a folder or a pipe. Name the files themselves.')
  const { size } = found
  return {
    size,
    read: () => (size === 0 ? inChunks(Buffer.alloc(0)) : createReadStream(file, { end: size - 1 })),
  }
}

/** The server's other requests get their turns in between. */
async function* inChunks(bytes: Buffer): AsyncIterable<Buffer> {
  for (let at = 0; at < bytes.length; at += CHUNK_BYTES)
    yield await setImmediate(bytes.subarray(at, at + CHUNK_BYTES))
}
