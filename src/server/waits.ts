import type { FastifyReply, FastifyRequest } from 'fastify'
import type { WaitOptions } from '../engine/intake/progress.js'

const LONGEST_WAIT_SECONDS = 60

/** The requests that asked, with `Prefer: wait=SECONDS` (RFC 7240), to be held for an outcome. */
export class Waits {
  readonly #open = new Set<AbortController>()
  #ended = false

  /** How long this request may wait. The wait ends early if its sender leaves. */
  of(request: FastifyRequest, reply: FastifyReply): WaitOptions {
    const asked = /(?:^|,)\s*wait\s*=\s*"?(\d+(?:\.\d+)?)/i.exec(String(request.headers.prefer ?? ''))?.[1]
    const waitMs = Math.min(Number(asked ?? 0), LONGEST_WAIT_SECONDS) * 1000
    if (waitMs === 0 || this.#ended) return { waitMs: 0 }

    const wait = new AbortController()
    this.#open.add(wait)
    reply.raw.once('close', () => {
      this.#open.delete(wait)
      if (!reply.raw.writableFinished) wait.abort()
    })
    return { waitMs, signal: wait.signal }
  }

  endAll(): void {
    this.#ended = true
    for (const wait of this.#open) wait.abort()
  }
}
