import { z } from 'zod'
import { MODES } from '../../engine/consumer/consumer.js'
import type { Engine } from '../../engine/engine.js'
import { version } from '../../engine/version.js'
import { forbidden } from '../access.js'
import type { Api } from '../api.js'
import { Problem } from '../problem.js'
import { LINK_MINUTES, SESSION_HOURS, type Sessions } from './sessions.js'

/** The console's groups of pages that need an app's own routes. */
export type ConsolePages = readonly 'stock'[]

export const consoleView = z.object({
  role: z.enum(['admin', 'read-only']),
  version: z.string(),
  pages: z.array(z.literal('stock')),
  consumers: z.array(z.object({ name: z.string(), ownsTables: z.boolean(), mode: z.enum(MODES) })),
})

const session = z.object({ token: z.string().describe(`An admin token for ${SESSION_HOURS} hours.`) })

/** What follows a server's URL in a link that signs the admin in. In a fragment, no proxy sees the code. */
export function signInPath(sessions: Sessions): string {
  return `/#sign-in=${sessions.invite(Date.now())}`
}

/** The one route that the console uses before it has a token. */
export function signInRoute(server: Api, sessions: Sessions): void {
  server.post(
    '/sign-in',
    {
      bodyLimit: 1024,
      schema: {
        summary: "Trade a link's code for a session of the console",
        security: [],
        body: z.strictObject({ code: z.string() }),
        response: { 200: session },
      },
    },
    async ({ body }, reply) => {
      if (sessions.redeem(body.code, Date.now()))
        return reply.header('cache-control', 'no-store').send({ token: sessions.begin(Date.now()) })
      throw new Problem(
        401,
        'unauthorized',
        `This link has been used, or is over ${LINK_MINUTES} minutes old. "evenkeel console" prints a new one.`,
      )
    },
  )
}

export function consoleRoutes(api: Api, { app }: Engine, sessions: Sessions, pages: ConsolePages): void {
  api.get(
    '/console',
    { schema: { summary: 'What the console shows to this caller', response: { 200: consoleView } } },
    async ({ caller }) => ({
      role: caller.role === 'admin' ? ('admin' as const) : ('read-only' as const),
      version,
      pages: [...pages],
      consumers: app.consumers.map(({ name, mode, migrations }) => ({
        name,
        mode,
        ownsTables: Boolean(migrations),
      })),
    }),
  )

  api.register(async (granting: Api) => {
    granting.addHook('onRequest', async ({ caller }, reply) => {
      if (caller.role === 'admin' && caller.session)
        throw forbidden('A session cannot prolong itself. Use the admin token.')
      reply.header('cache-control', 'no-store')
    })
    granting.post(
      '/console/sessions',
      {
        schema: { summary: 'Trade the admin token for a session of the console', response: { 200: session } },
      },
      async () => ({ token: sessions.begin(Date.now()) }),
    )
    granting.post(
      '/console/links',
      {
        schema: {
          summary: `A link that signs the admin in at this process, once and within ${LINK_MINUTES} minutes`,
          response: { 200: z.object({ path: z.string() }) },
        },
      },
      async () => ({ path: signInPath(sessions) }),
    )
  })
}
