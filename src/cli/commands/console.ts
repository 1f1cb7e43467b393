import type { Command } from 'commander'
import { withClient } from '../connect.js'
import { readAnnouncement } from '../data-files.js'
import { CommandError } from '../failure.js'
import { EvenkeelCommand, existingPlaceOf, withClientOptions } from '../options.js'
import { print, printJson } from '../output.js'

export const consoleCommand = withClientOptions(
  new EvenkeelCommand('console').description("print a link that signs you in to a running server's console"),
).action(async ({ json }: { json?: boolean }, command: Command) => {
  const place = existingPlaceOf(command)
  const url = place.url ?? (place.database ? undefined : readAnnouncement(place.data)?.url)
  const noServer = new CommandError(
    'The console needs a server. Start "evenkeel serve", or name one with --url.',
  )
  if (url === undefined) throw noServer
  const { body } = await withClient(place, (client, engine) =>
    engine ? Promise.reject(noServer) : client.call<{ path: string }>('console/links', { json: {} }),
  )
  const link = url.replace(/\/+$/, '') + body.path
  await (json ? printJson({ link }) : print(`${link}\n`))
})
