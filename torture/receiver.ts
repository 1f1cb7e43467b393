import { once } from 'node:events'
import { createServer } from 'node:http'
import type { AddressInfo } from 'node:net'
import { json } from 'node:stream/consumers'
import type { Dice } from './dice.js'
import type { Entry, History } from './history.js'

type Webhook = Extract<Entry, { is: 'webhook' }>

/** Takes webhooks. It turns a few away, and takes a few without saying so. */
export async function startReceiver(history: History, dice: Dice): Promise<{ url: string; close(): void }> {
  const server = createServer(async (request, response) => {
    const body = (await json(request).catch(() => undefined)) as Webhook | undefined
    if (!body || dice.chance(0.01)) return void response.writeHead(503).end()
    history.note({
      is: 'webhook',
      id: String(request.headers['webhook-id']),
      type: body.type,
      data: body.data,
    })
    if (dice.chance(0.01)) response.destroy()
    else response.end()
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/`,
    close: () => server.close().closeAllConnections(),
  }
}
