import { Transform } from 'node:stream'
import { limits } from '../engine/event/limits.js'
import type { Api } from './api.js'
import { bodyTooLarge, Problem } from './problem.js'

const BUDGET_BYTES = 64 * 1024 * 1024
/** Even a request without a body takes memory, so this also bounds their number. */
const BYTES_PER_REQUEST = 8 * 1024

/** Answers 429 once the requests under way hold the budget, so that memory stays bounded. */
export function shedOverload(api: Api): void {
  let heldBytes = 0

  api.addHook('preParsing', async (request, reply, payload) => {
    let ownBytes = 0
    const take = (bytes: number): Problem | undefined => {
      if (reply.raw.destroyed || heldBytes + bytes > BUDGET_BYTES) {
        return new Problem(
          429,
          'overloaded',
          'Too many requests are under way. Nothing was stored; send again shortly.',
        )
      }
      heldBytes += bytes
      ownBytes += bytes
      return undefined
    }
    reply.raw.once('close', () => {
      heldBytes -= ownBytes
    })

    const declaredBytes = Number(request.headers['content-length'] ?? 0)
    const refusal =
      declaredBytes > limits.requestBytes ? bodyTooLarge() : take(BYTES_PER_REQUEST + declaredBytes)
    if (refusal) throw refusal
    if (!request.headers['transfer-encoding']) return payload

    // A chunked body declares no length, so it pays as it arrives.
    const meter = new Transform({ transform: (chunk: Buffer, _, done) => done(take(chunk.length), chunk) })
    payload.on('error', (error) => meter.destroy(error))
    return payload.pipe(meter.on('error', () => payload.resume()))
  })
}
