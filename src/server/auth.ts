import { timingSafeEqual } from 'node:crypto'
import type { FastifyRequest } from 'fastify'
import type { Engine } from '../engine/engine.js'
import { invalidOption } from '../engine/options.js'
import { type Caller, checkRole } from './access.js'
import type { Api } from './api.js'
import { digest, type Sessions } from './console/sessions.js'
import { Problem } from './problem.js'

export type Identify = (request: FastifyRequest) => Promise<Caller>

/** Makes the function that says who sent a request, or throws if its token is not valid now. */
export function identifier(
  { accessKeys }: Engine,
  adminTokens: readonly string[],
  sessions: Sessions,
): Identify {
  const digests = adminTokens.map(digest)
  return async ({ headers }) => {
    const token = /^bearer +(\S+)$/i.exec(headers.authorization ?? '')?.[1]
    if (!token)
      throw new Problem(401, 'unauthorized', 'Send the token in a header: Authorization: Bearer TOKEN.')
    const given = digest(token)
    if (digests.some((known) => timingSafeEqual(known, given))) return { role: 'admin' }
    if (sessions.holds(token, Date.now())) return { role: 'admin', session: true }
    const key = await accessKeys.find(token)
    if (!key) throw new Problem(401, 'unauthorized', 'This token is not valid on this server.')
    return key.scope === null ? { role: 'read-only' } : { role: 'scoped', scope: key.scope }
  }
}

/** Makes every route of `api` ask for a token that may use it, before any body is read. */
export function requireToken(api: Api, identify: Identify): void {
  api.decorateRequest('caller')
  api.addHook('onRequest', async (request) => {
    request.caller = await identify(request)
    checkRole(request.caller, request.method, request.routeOptions.config)
  })
}

/** Whether this can travel in an Authorization header. */
export function isToken(token: unknown): token is string {
  return typeof token === 'string' && /^[!-~]+$/.test(token)
}

export function checkTokens(tokens: readonly string[]): void {
  if (tokens?.length > 0 && tokens.every(isToken)) return
  throw invalidOption('The admin token must be printable ASCII without spaces, and not empty.')
}
