import { Duplex } from 'node:stream'
import { Worker } from 'node:worker_threads'
import { messageOf } from '../../errors.js'

export type FromThread = { parts: Uint8Array[] } | { failure: string }

const THREAD_OPTIONS = {
  // Flags of the main program, such as --input-type or a loader, do not suit this thread.
  execArgv: [],
  // PostgreSQL's own check on recursion must trip first: PGlite swallows an overflow of the thread's stack.
  resourceLimits: { stackSizeMb: 64 },
}

/**
 * What `pg` takes for a socket to a server, and is in fact a thread that runs PGlite. The thread
 * lives as long as the connection. So dropping the connection stops even a runaway statement,
 * which PGlite would never time out, and the next connection recovers from the WAL.
 */
export class ThreadSocket extends Duplex {
  /** Resolves once this socket's thread, and every one before it, has left the directory. */
  readonly vacated: Promise<void>
  readonly #thread: Promise<Worker | undefined>

  constructor(directory: string, previous: Promise<void>, onFailure: (reason: string) => Error) {
    super()
    let vacate: () => void
    this.vacated = new Promise((resolve) => {
      vacate = resolve
    })
    this.#thread = previous.then(() => {
      if (this.destroyed) return void vacate()
      return new Worker(new URL('./thread.js', import.meta.url), { ...THREAD_OPTIONS, workerData: directory })
        .on('message', (message: FromThread) => {
          if ('failure' in message) this.destroy(onFailure(message.failure))
          else this.push(Buffer.concat(message.parts))
        })
        .on('error', (error) => this.destroy(onFailure(messageOf(error))))
        .on('exit', () => {
          vacate()
          this.destroy()
        })
    })
  }

  connect(): void {
    process.nextTick(() => this.emit('connect'))
  }

  setNoDelay(): void {}
  ref(): void {}
  unref(): void {}

  override _read(): void {}

  /** `pg` corks the messages of one statement, so they reach PGlite together, as it needs. */
  override _writev(writes: { chunk: Buffer }[], done: () => void): void {
    const request = Buffer.concat(writes.map(({ chunk }) => chunk))
    void this.#thread.then((thread) => {
      thread?.postMessage(request)
      done()
    })
  }

  override _destroy(error: Error | null, done: (error: Error | null) => void): void {
    void this.#thread.then((thread) => thread?.terminate())
    done(error)
  }
}
