import { z } from 'zod'
import type { Engine } from '../../engine/engine.js'
import type { Api } from '../api.js'

const response = { 200: z.object({ status: z.literal('ok') }) }
const ok = { status: 'ok' } as const

export function healthRoutes(server: Api, engine: Engine): void {
  server.get(
    '/healthz',
    { schema: { summary: 'The process is alive', security: [], response } },
    async () => ok,
  )

  // This route needs no token, so its callers share one ping and cannot use up the connections.
  let ping: Promise<void> | undefined
  server.get(
    '/readyz',
    { schema: { summary: 'The store, and any Kafka, can be used', security: [], response } },
    async () => {
      ping ??= engine.ping().finally(() => {
        ping = undefined
      })
      await ping
      return ok
    },
  )
}
