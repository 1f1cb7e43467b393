import type { Engine, EngineOptions } from 'evenkeel'
import { createServer } from 'evenkeel/server'
import { overNetwork } from '../client/transport.js'
import { hasCode } from '../engine/errors.js'
import { isLoopback, parseHttpUrl } from '../engine/urls.js'
import { isToken } from '../server/auth.js'
import { loadApp } from './app-file.js'
import { Client } from './client.js'
import { type Announcement, newToken, readAnnouncement, readToken } from './data-files.js'
import { CommandError } from './failure.js'
import type { Place } from './options.js'
import { openStore, stderrLogger } from './store.js'

/**
 * Gives `use` a client of the server at `--url`, or of the one running on the data directory, or
 * else of a server made in this process. Only in that last case is there an `engine`.
 */
export async function withClient<T>(
  place: Place,
  use: (client: Client, engine?: Engine) => Promise<T>,
  opening: Pick<EngineOptions, 'replayOnly' | 'share'> = {},
): Promise<T> {
  if (place.url) return use(clientOf(remoteServer(place.url, place)))

  const { app, ...served } = await loadApp(place)
  const logger = stderrLogger('warn')
  let engine: Engine
  try {
    // A look at the status must not migrate a store from under the servers that run on it.
    engine = await openStore(app, place, { upgrade: false, share: false, ...opening, logger })
  } catch (error) {
    return use(clientOf(holderOf(place, error)))
  }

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

function clientOf({ url, token }: Announcement): Client {
  return new Client(overNetwork(url), token)
}

/** The server whose hold on the data directory caused this error. Any other error is thrown again. */
export function holderOf({ data }: Place, error: unknown): Announcement {
  const running = hasCode(error, 'directory-in-use') && readAnnouncement(data)
  if (!running) throw error
  return running
}

export function remoteServer(url: string, { token, data }: Place): Announcement {
  const parsed = parseHttpUrl(url)
  if (!parsed) {
    throw new CommandError('--url must look like http://127.0.0.1:8080, with no user name or password.')
  }
  // This machine's token is never sent to another.
  const chosen = token ?? (isLoopback(parsed) ? readToken(data) : undefined)
  if (!isToken(chosen))
    throw new CommandError(`Set EVENKEEL_TOKEN to the admin token of ${url}, or to one of its keys.`)
  return { url, token: chosen }
}
