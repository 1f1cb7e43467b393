import { once } from 'node:events'
import { type Command, Option } from 'commander'
import { outlineOf } from 'evenkeel'
import { createServer, type Server } from 'evenkeel/server'
import { loadApp } from '../app-file.js'
import { announce, ensureToken, newToken, secretPath, withdrawAnnouncement } from '../data-files.js'
import { type EffectFlags, effectsOf, withEffectOptions } from '../effect-options.js'
import { CommandError, explain } from '../failure.js'
import { listen, parseHost, parsePort } from '../listen.js'
import {
  appOption,
  EvenkeelCommand,
  placeOf,
  silentAfterOption,
  tokenOption,
  withStoreOptions,
} from '../options.js'
import { print } from '../output.js'
import { onSignal } from '../signals.js'
import { openStore, stderrLogger } from '../store.js'
import { tuneForServing } from '../tuning.js'
import { ROLES, type Role, welcome } from '../welcome.js'

/** Nothing is lost by not waiting longer: what is not committed is done again at the next start. */
const STOP_WITHIN_MS = 25_000

export const serveCommand = withEffectOptions(withStoreOptions(new EvenkeelCommand('serve')))
  .description('run the stock service, or your own app')
  .option('--host <host>', 'address to listen on', parseHost, '127.0.0.1')
  .option('--port <port>', 'port to listen on; 0 takes a free one', parsePort, 8080)
  .addOption(
    new Option('--role <role>', 'http takes events, worker applies them, and all does both')
      .choices(ROLES)
      .default('all'),
  )
  .option('--replay-only', 'take no events, run no consumer and send no effect, as on a copy of production')
  .addOption(silentAfterOption())
  .addOption(appOption())
  .addOption(tokenOption())
  .action(serve)

interface Options extends EffectFlags {
  host: string
  port: number
  role: Role
  replayOnly?: boolean
}

async function serve({ host, port, replayOnly, ...options }: Options, command: Command): Promise<void> {
  const role = replayOnly ? 'replay-only' : options.role
  const place = placeOf(command)
  if (role === 'http' && !place.database)
    throw new CommandError('--role http needs --database: no worker could open an embedded store beside it.')
  tuneForServing({ ownApp: place.app !== undefined })
  const { app, ...served } = await loadApp(place)
  const logger = stderrLogger('info')
  // Node would print the error whole, and one that a handler left unawaited may quote a payload.
  process.on('uncaughtException', (error) => {
    logger.fatal({ error: outlineOf(error) }, 'An error was not caught')
    process.exit(1)
  })
  const effects = replayOnly ? {} : effectsOf(options, place.data)
  // A forgotten --app must not set the stock service to work on a user's streams.
  const engine = await openStore(app, place, {
    upgrade: true,
    share: place.app !== undefined,
    effects,
    replayOnly,
    logger,
  })
  const signalled = once(onSignal(), 'abort').then(() => undefined)

  let server: Server | undefined
  let lastWords =
    'error: The server did not stop in time. What was not committed will be done at the next start.'
  try {
    const localToken = newToken()
    const tokens = [place.token ?? ensureToken(place.data), localToken]
    server = await createServer(engine, { tokens, ...served, intake: role !== 'worker', logger })
    const url = await listen(server, host, port)
    if (!place.database) announce(place.data, { url, token: localToken })
    if (role !== 'http') await engine.consume()
    await print(welcome(url, server.signInPath(), place, app, role))
    if (effects.webhook && options.webhookSecret === undefined)
      await print(`Webhooks are signed with the secret in ${secretPath(place.data)}.\n`)

    const failure = await Promise.race([signalled, engine.halted])
    if (failure) throw failure
  } catch (error) {
    // What made it fail, such as a silent database, may also keep it from stopping.
    lastWords = explain(error)
    throw error
  } finally {
    setTimeout(() => {
      console.error(lastWords)
      process.exit(1)
    }, STOP_WITHIN_MS).unref()
    if (!place.database) withdrawAnnouncement(place.data)
    await server?.close()
    await engine.stop()
  }
}
