import type { Engine, EngineOptions } from 'evenkeel'
import { createServer } from 'evenkeel/server'
import { loadApp } from './app-file.js'
import { Client } from './client.js'
import { newToken } from './data-files.js'
import type { Place } from './options.js'
import { openStore, stderrLogger } from './store.js'

export type Opening = Pick<EngineOptions, 'replayOnly' | 'share'>

/** Opens the store, and gives `use` a client of a server in this process that listens nowhere. */
export async function withOwnServer<T>(
  place: Place,
  use: (client: Client, engine: Engine) => Promise<T>,
  opening: Opening,
): Promise<T> {
  const { app, ...served } = await loadApp(place)
  const logger = stderrLogger('warn')
  // A look at the status must not migrate a store from under the servers that run on it.
  const engine = await openStore(app, place, { upgrade: false, share: false, ...opening, logger })
  if (engine.otherConsumers.length > 0) {
    console.error(
      `This leaves out the store's other consumers: ${engine.otherConsumers.join(', ')}. To see them, name their app with --app.`,
    )
  }
  try {
    const token = newToken()
    const server = await createServer(engine, { tokens: [token], ...served, logger })
    const client = new Client(async ({ signal, ...request }) => {
      const { statusCode, body } = await server.inject(request)
      return { status: statusCode, body }
    }, token)
    return await Promise.race([use(client, engine), engine.halted.then((error) => Promise.reject(error))])
  } finally {
    await engine.stop()
  }
}
