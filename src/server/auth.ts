import { hash, timingSafeEqual } from 'node:crypto'
import { invalidOption } from '../engine/options.js'
import type { Api } from './api.js'
import { Problem } from './problem.js'

/** Makes every route of `api` ask for one of the tokens, before any body is read. */
export function requireToken(api: Api, tokens: readonly string[]): void {
  const digests = tokens.map(digest)
  api.addHook('onRequest', async (request) => {
    const token = /^bearer +(\S+)$/i.exec(request.headers.authorization ?? '')?.[1]
    if (!token)
      throw new Problem(401, 'unauthorized', 'Send the token in a header: Authorization: Bearer TOKEN.')
    const given = digest(token)
    if (!digests.some((known) => timingSafeEqual(known, given))) {
      throw new Problem(401, 'unauthorized', 'This token is not valid on this server.')
    }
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

/** Of equal length whatever the token, as a constant-time comparison needs. */
function digest(token: string): Buffer {
  return hash('sha256', token, 'buffer')
}
