import type { AddressInfo } from 'node:net'
import { InvalidArgumentError } from 'commander'
import type { Api } from 'evenkeel/server'
import { CommandError } from './failure.js'

/** Returns the URL at which this machine reaches the server. */
export async function listen(server: Api, host: string, port: number): Promise<string> {
  await server.listen({ host, port }).catch((error: NodeJS.ErrnoException) => {
    throw new CommandError(
      error.code === 'EADDRINUSE'
        ? `Port ${port} on ${host} is in use. Stop what listens there, or choose another with --port.`
        : `Cannot listen on ${host}, port ${port}: ${error.message}. Check --host and --port.`,
    )
  })
  const bound = server.server.address() as AddressInfo
  const address = { '0.0.0.0': '127.0.0.1', '::': '::1' }[bound.address] ?? bound.address
  return `http://${bound.family === 'IPv6' ? `[${address}]` : address}:${bound.port}`
}

export function parsePort(text: string): number {
  if (/^\d{1,5}$/.test(text) && Number(text) <= 65_535) return Number(text)
  throw new InvalidArgumentError('Expected a number from 0 to 65535.')
}

/** To Node, no host means every interface. */
export function parseHost(text: string): string {
  if (text.trim() !== '') return text
  throw new InvalidArgumentError('Expected an address, such as 127.0.0.1.')
}
