import fs from 'node:fs'
import { NodeFS } from '@electric-sql/pglite/nodefs'
import { syncPath } from '../../sync-path.js'

/** The part of Emscripten's file system that is patched. PGlite does not publish it; a test counts the syncs. */
interface Emscripten {
  NODEFS: {
    realPath(node: unknown): string
    stream_ops: { fsync?: (stream: { nfd?: number; node: unknown }) => number }
  }
}

/** PGlite's file system with the fsync that it lacks. */
export class SyncedFS extends NodeFS {
  readonly #fail: (reason: unknown) => never

  /** `fail` must not return: after a failed sync or a panic, PGlite hangs on the next query. */
  constructor(directory: string, fail: (reason: unknown) => never) {
    super(directory)
    this.#fail = fail
  }

  override async init(...parameters: Parameters<NodeFS['init']>): ReturnType<NodeFS['init']> {
    const { emscriptenOpts } = await super.init(...parameters)
    const addFsync = (module: unknown): void => {
      const { NODEFS } = module as Emscripten
      NODEFS.stream_ops.fsync = ({ nfd, node }) => {
        try {
          if (nfd === undefined) syncPath(NODEFS.realPath(node))
          else fs.fsyncSync(nfd)
          return 0
        } catch (error) {
          return this.#fail(error)
        }
      }
    }
    const onAbort = () => this.#fail('PostgreSQL panicked, as it does when the disk is full')
    return {
      emscriptenOpts: { ...emscriptenOpts, preRun: [...(emscriptenOpts.preRun ?? []), addFsync], onAbort },
    }
  }
}
