import type { Command } from 'commander'
import { overNetwork } from '../../client/transport.js'
import { Client } from '../client.js'
import { findServer } from '../connect.js'
import { CommandError } from '../failure.js'
import { EvenkeelCommand, existingPlaceOf, withClientOptions } from '../options.js'
import { print, printJson } from '../output.js'

export const consoleCommand = withClientOptions(
  new EvenkeelCommand('console').description("print a link that signs you in to a running server's console"),
).action(async ({ json }: { json?: boolean }, command: Command) => {
  const server = await findServer(existingPlaceOf(command))
  if (!server)
    throw new CommandError('The console needs a server. Start "evenkeel serve", or name one with --url.')
  const { url, token } = server
  const { body } = await new Client(overNetwork(url), token).call<{ path: string }>('console/links', {
    json: {},
  })
  const link = url.replace(/\/+$/, '') + body.path
  await (json ? printJson({ link }) : print(`${link}\n`))
})
