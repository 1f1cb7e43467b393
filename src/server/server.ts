import { type FastifyBaseLogger, fastify } from 'fastify'
import { serializerCompiler, validatorCompiler, type ZodTypeProvider } from 'fastify-type-provider-zod'
import type { Engine } from '../engine/engine.js'
import { parseJson } from '../engine/event/json.js'
import { limits } from '../engine/event/limits.js'
import { defaultLogger } from '../engine/logger.js'
import type { Access } from './access.js'
import type { Api, Routes } from './api.js'
import { checkTokens, identifier, requireToken } from './auth.js'
import { serveConsole } from './console/files.js'
import { type ConsolePages, consoleRoutes, signInPath, signInRoute } from './console/routes.js'
import { Sessions } from './console/sessions.js'
import { offerEventStreams } from './event-streams.js'
import { offerInnerCalls } from './inner-calls.js'
import { describeApi } from './openapi.js'
import { shedOverload } from './overload.js'
import { Problem, sendProblem } from './problem.js'
import { backupRoute } from './routes/backup.js'
import { effectRoutes } from './routes/effects.js'
import { eventRoutes } from './routes/events.js'
import { findRoutes } from './routes/find.js'
import { healthRoutes } from './routes/health.js'
import { keyRoutes } from './routes/keys.js'
import { lossRoutes } from './routes/losses.js'
import { parkedRoutes } from './routes/parked.js'
import { replayRoutes } from './routes/replays.js'
import { setAsideRoutes } from './routes/set-aside.js'
import { statusRoutes } from './routes/status.js'
import { closeGracefully } from './shutdown.js'
import { offerMetrics } from './signals/metrics.js'
import { trendRoute } from './signals/sampling.js'
import { Waits } from './waits.js'

export interface ServerOptions {
  /** The admin's bearer tokens, which open all of `/v1`. The first also signs the console's sessions. */
  tokens: readonly string[]
  routes?: Routes
  /** What a key with a scope may send. Without it, the only other keys are read-only ones. */
  access?: Access
  /** The console's pages beside the engine's. The stock service sets it. */
  pages?: ConsolePages
  /** False turns events away, for a process that only runs consumers. */
  intake?: boolean
  /** A pino logger. Default: warnings and errors on standard error. */
  logger?: FastifyBaseLogger
}

export type Server = Api & {
  /** Put the server's URL before it for a link that signs the admin in to the console, once and within 15 minutes. */
  signInPath(): string
}

/** The HTTP API and the console of an engine. Call `listen` on it; to shut down, `close` it and then stop the engine. */
export async function createServer(
  engine: Engine,
  { tokens, routes, access, pages = [], intake = true, logger = defaultLogger() }: ServerOptions,
): Promise<Server> {
  checkTokens(tokens)
  const server: Api = fastify({
    loggerInstance: logger.child({}, { level: logger.level === 'silent' ? 'silent' : 'warn' }),
    bodyLimit: limits.requestBytes,
    // Room for the longest key in a path, percent-encoded.
    routerOptions: { maxParamLength: 9 * limits.keyCharacters },
    requestTimeout: 120_000,
    return503OnClosing: false,
    frameworkErrors: sendProblem,
  }).withTypeProvider<ZodTypeProvider>()
  const waits = new Waits()
  const sessions = new Sessions(tokens[0] as string)
  const identify = identifier(engine, tokens, sessions)

  server.setValidatorCompiler(validatorCompiler)
  server.setSerializerCompiler(serializerCompiler)
  server.setErrorHandler(sendProblem)
  // Fastify would read a body before it said 404, for anyone.
  server.addHook('onRequest', async ({ is404, method }) => {
    if (is404)
      throw new Problem(
        404,
        'unknown-route',
        `There is no such ${method} route. /openapi.json lists them all.`,
      )
  })
  closeGracefully(server, waits)
  await describeApi(server, engine.app)
  await offerMetrics(server, engine, identify)
  await serveConsole(server)
  healthRoutes(server, engine)
  signInRoute(server, sessions)

  await server.register(
    async (api: Api) => {
      requireToken(api, offerInnerCalls(api, identify))
      shedOverload(api)
      offerEventStreams(api, identify)
      await api.register(async (events: Api) => eventRoutes(events, engine, waits, { intake, access }))
      await api.register(async (decisions: Api) => {
        takeAnyBodyAsJson(decisions)
        parkedRoutes(decisions, engine, waits)
        lossRoutes(decisions, engine)
        effectRoutes(decisions, engine)
        replayRoutes(decisions, engine, waits)
        keyRoutes(decisions, engine, access)
      })
      statusRoutes(api, engine, waits)
      trendRoute(api, engine)
      setAsideRoutes(api, engine)
      findRoutes(api, engine)
      backupRoute(api, engine)
      consoleRoutes(api, engine, sessions, pages)
      await routes?.(api, engine)
    },
    { prefix: '/v1' },
  )
  return Object.assign(server, { signInPath: () => signInPath(sessions) })
}

/** A decision's body is optional, and `curl -d` labels it as a form. */
function takeAnyBodyAsJson(api: Api): void {
  api.removeAllContentTypeParsers()
  api.addContentTypeParser('*', { parseAs: 'string' }, async (_: unknown, body: string | Buffer) =>
    body === '' ? undefined : parseJson(String(body)),
  )
}
