import { randomUUID } from 'node:crypto'
import type { FastifyRequest, InjectOptions, LightMyRequestResponse } from 'fastify'
import type { Caller } from './access.js'
import type { Api } from './api.js'
import type { Identify } from './auth.js'
import { shuttingDown } from './shutdown.js'

declare module 'fastify' {
  interface FastifyRequest {
    /** Calls another route of this server as this request's caller, even if its token has run out since. */
    callRoute(options: InjectOptions): Promise<LightMyRequestResponse>
  }
}

/** Gives requests their `callRoute`, and returns an `identify` that knows such calls. */
export function offerInnerCalls(api: Api, identify: Identify): Identify {
  const callers = new Map<string | undefined, Caller>()
  api.decorateRequest('callRoute', async function (this: FastifyRequest, options: InjectOptions) {
    const authorization = `Inner ${randomUUID()}`
    callers.set(authorization, this.caller)
    try {
      return await api.inject({ ...options, headers: { ...options.headers, authorization } })
    } catch (error) {
      throw (error as { code?: string }).code === 'FST_ERR_REOPENED_CLOSE_SERVER' ? shuttingDown() : error
    } finally {
      callers.delete(authorization)
    }
  })
  return async (request) => callers.get(request.headers.authorization) ?? identify(request)
}
