import type { Api } from './api.js'
import { Problem } from './problem.js'
import type { Waits } from './waits.js'

const END_WAITS_AFTER_MS = 3000
const DROP_CONNECTIONS_AFTER_MS = 10_000

export function shuttingDown(): Problem {
  return new Problem(503, 'shutting-down', 'This server is shutting down. Sending again is safe.')
}

/** Makes `close()` answer the requests under way, turn new ones away, and end in bounded time. */
export function closeGracefully(server: Api, waits: Waits): void {
  let closing = false
  const timers: NodeJS.Timeout[] = []

  server.addHook('onRequest', async () => {
    if (closing) throw shuttingDown()
  })
  server.addHook('onSend', async (_, reply) => {
    // Or the connection would idle, and hold the server open, until its keep-alive ran out.
    if (closing) reply.header('connection', 'close')
  })
  server.addHook('preClose', async () => {
    closing = true
    timers.push(
      setTimeout(() => waits.endAll(), END_WAITS_AFTER_MS),
      setTimeout(() => server.server.closeAllConnections(), DROP_CONNECTIONS_AFTER_MS),
    )
  })
  server.addHook('onClose', async () => timers.forEach(clearTimeout))
}
