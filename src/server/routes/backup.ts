import { randomUUID } from 'node:crypto'
import { open, rm } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { Readable, Writable } from 'node:stream'
import { setTimeout as sleep } from 'node:timers/promises'
import { z } from 'zod'
import type { Engine } from '../../engine/engine.js'
import type { Api } from '../api.js'
import { optional } from '../paging.js'

const READ_BYTES = 256 * 1024
const LOOK_AGAIN_MS = 20

export function backupRoute(api: Api, engine: Engine): void {
  api.get(
    '/backup',
    {
      config: { keys: 'none' },
      exposeHeadRoute: false,
      schema: {
        summary: 'All that the store holds, as a file for "evenkeel restore"',
        querystring: z.strictObject({ skipOtherTables: optional(z.stringbool()) }),
      },
    },
    async ({ query }, reply) => {
      const bytes = throughFile((output) => engine.backUp(output, query))
      // A refusal comes before any byte does, and can then still be answered as a problem.
      const first = await bytes.next()
      const body = Readable.from(bytes, { objectMode: false })
      body.unshift(first.value)
      return reply.type('application/gzip').header('cache-control', 'no-store').send(body)
    },
  )
}

/** Gives what `write` writes, and never makes it wait for the reader: an embedded store stands still meanwhile. */
async function* throughFile(write: (output: Writable) => Promise<void>): AsyncGenerator<Buffer> {
  const path = join(tmpdir(), `evenkeel-backup-${randomUUID()}`)
  const file = await open(path, 'ax+', 0o600)
  // Without a name it goes with this process, however that ends.
  await rm(path)
  const output = new Writable({
    write: (chunk: Buffer, _, done) => void file.appendFile(chunk).then(() => done(), done),
  })
  let ended = false
  const writing = write(output)
  const end = () => {
    ended = true
  }
  writing.then(end, end)
  try {
    for (let at = 0; ; ) {
      const complete = ended
      const { buffer, bytesRead } = await file.read(Buffer.allocUnsafe(READ_BYTES), 0, READ_BYTES, at)
      at += bytesRead
      if (bytesRead > 0) yield buffer.subarray(0, bytesRead)
      else if (complete) return await writing
      else await sleep(LOOK_AGAIN_MS)
    }
  } finally {
    output.destroy()
    await file.close()
  }
}
