import type { FastifyReply, FastifyRequest } from 'fastify'
import type { WaitOptions } from '../engine/intake/progress.js'

const LONGEST_WAIT_SECONDS = 60

/** The requests that asked, with `Prefer: wait=SECONDS` (RFC 7240), to be held for an outcome. */
export class Waits {
  readonly #open = new Set<AbortController>()
  #ended = false

  /** Tells `work` how long this request may wait. The wait ends early if its sender leaves. */
  async during<T>(
    request: FastifyRequest,
    reply: FastifyReply,
    work: (wait: WaitOptions) => Promise<T>,
    unaskedMs = 0,
  ): Promise<T> {
    const asked = /(?:^|,)\s*wait\s*=\s*"?(\d+(?:\.\d+)?)/i.exec(String(request.headers.prefer ?? ''))?.[1]
    const waitMs = asked ? Math.min(Number(asked), LONGEST_WAIT_SECONDS) * 1000 : unaskedMs
    if (waitMs === 0) return work({ waitMs })

    const wait = new AbortController()
    const end = () => wait.abort()
    if (this.#ended) end()
    this.#open.add(wait)
    reply.raw.once('close', end)
    try {
      return await work({ waitMs, signal: wait.signal })
    } finally {
      this.#open.delete(wait)
      reply.raw.off('close', end)
    }
  }

  endAll(): void {
    this.#ended = true
    for (const wait of this.#open) wait.abort()
  }
}
