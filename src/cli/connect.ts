import type { Engine } from 'evenkeel'
import { overNetwork } from '../client/transport.js'
import { lockDirectory } from '../engine/database/embedded/directory.js'
import { hasCode } from '../engine/errors.js'
import { isLoopback, parseHttpUrl } from '../engine/urls.js'
import { isToken } from '../server/auth.js'
import { Client } from './client.js'
import { type Announcement, readAnnouncement, readToken } from './data-files.js'
import { CommandError } from './failure.js'
import type { Opening } from './in-process.js'
import type { Place } from './options.js'

/** Gives `use` a client of a running server, or else of one made in this process. Only then is there an `engine`. */
export async function withClient<T>(
  place: Place,
  use: (client: Client, engine?: Engine) => Promise<T>,
  opening: Opening = {},
): Promise<T> {
  const server = await findServer(place)
  if (server) return use(new Client(overNetwork(server.url), server.token))
  return (await import('./in-process.js')).withOwnServer(place, use, opening)
}

/** The server at `--url`, or the one that is running on the data directory. */
export async function findServer(place: Place): Promise<Announcement | undefined> {
  if (place.url) return remoteServer(place.url, place)
  if (place.database || !readAnnouncement(place.data)) return undefined
  try {
    // One that was killed leaves its announcement behind, but not its lock.
    const { unlock } = await lockDirectory(place.data)
    unlock()
    return undefined
  } catch (error) {
    if (!hasCode(error, 'directory-in-use')) throw error
    return readAnnouncement(place.data)
  }
}

function remoteServer(url: string, { token, data }: Place): Announcement {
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
