import { fileURLToPath } from 'node:url'
import fastifyStatic from '@fastify/static'
import type { Api } from '../api.js'

const ROOT = fileURLToPath(new URL('../../console', import.meta.url))

/** Only the console's own files run or load, no text can become markup, and no other site can frame it. */
const POLICY = [
  "default-src 'none'",
  "script-src 'self'",
  "style-src 'self'",
  "img-src 'self'",
  "font-src 'self'",
  "connect-src 'self'",
  "base-uri 'none'",
  "form-action 'none'",
  "frame-ancestors 'none'",
  "require-trusted-types-for 'script'",
].join('; ')

/** Serves the built console. Its files hold no data, so they need no token. */
export async function serveConsole(server: Api): Promise<void> {
  await server.register(async (files: Api) => {
    files.addHook('onRequest', async ({ url }, reply) => {
      reply.headers({
        'content-security-policy': POLICY,
        'x-content-type-options': 'nosniff',
        'referrer-policy': 'no-referrer',
        // An asset's name is a hash of what it holds.
        'cache-control': url.startsWith('/assets/') ? 'max-age=31536000, immutable' : 'no-cache',
      })
    })
    // With a route for each file, no request's path is ever looked up on disk.
    await files.register(fastifyStatic, {
      root: ROOT,
      wildcard: false,
      cacheControl: false,
      decorateReply: false,
    })
  })
}
