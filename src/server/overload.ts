import { Transform } from 'node:stream'
import type { FastifyRequest } from 'fastify'
import { limits } from '../engine/event/limits.js'
import type { Api } from './api.js'
import { bodyTooLarge, Problem } from './problem.js'

const BUDGET_BYTES = 64 * 1024 * 1024
/** Even a request without a body takes memory, so this also bounds their number. */
const BYTES_PER_REQUEST = 8 * 1024

/**
 * Answers 429 once the requests under way hold the budget, so that memory stays bounded. A request
 * holds its share until it is dealt with, not until its sender leaves: its body is in memory till then.
 */
export function shedOverload(api: Api): void {
  const shares = new WeakMap<FastifyRequest, number>()
  let heldBytes = 0

  function take(request: FastifyRequest, bytes: number): Problem | undefined {
    const share = shares.get(request)
    // Each leaves half its own size free, so that a few large uploads that stall do not shut out the tills.
    if (share === undefined || heldBytes + bytes + (share + bytes) / 2 > BUDGET_BYTES) {
      return new Problem(
        429,
        'overloaded',
        'Too many requests are under way. Nothing was stored; send again shortly.',
      )
    }
    shares.set(request, share + bytes)
    heldBytes += bytes
    return undefined
  }

  function giveBack(request: FastifyRequest): void {
    heldBytes -= shares.get(request) ?? 0
    shares.delete(request)
  }

  api.addHook('preParsing', async (request, _, payload) => {
    // One that has broken off already would never be answered, and so never give its share back.
    if (!request.raw.destroyed) shares.set(request, 0)
    const declaredBytes = Number(request.headers['content-length'] ?? 0)
    const refusal =
      declaredBytes > limits.requestBytes ? bodyTooLarge() : take(request, BYTES_PER_REQUEST + declaredBytes)
    if (refusal) throw refusal
    if (!request.headers['transfer-encoding']) return payload

    // A chunked body declares no length, so it pays as it arrives.
    const meter = new Transform({
      transform: (chunk: Buffer, _, done) => done(take(request, chunk.length), chunk),
    })
    payload.on('error', (error) => meter.destroy(error))
    return payload.pipe(meter.on('error', () => payload.resume()))
  })

  // Fastify would hang up on a body that it stops reading, and a sender that is still writing would then
  // get a broken pipe and not the refusal. The rest is thrown away as it comes, until the request times out.
  api.addHook('onError', async (request, reply) => {
    if (request.headers['transfer-encoding']) reply.removeHeader('connection')
  })

  // Some requests are answered without reaching a handler, and some handlers end without an answer.
  api.addHook('onSend', async (request) => giveBack(request))
  api.addHook('onRoute', (route) => {
    const { handler } = route
    route.handler = function (request, reply) {
      const result = handler.call(this, request, reply)
      return result instanceof Promise ? result.finally(() => giveBack(request)) : result
    }
  })
}
