// A branch's connections, written on bare sockets: the load shares two cores with what it measures.

import { once } from 'node:events'
import { connect, type Socket } from 'node:net'

export async function open(port: number): Promise<Socket> {
  const socket = connect({ host: '127.0.0.1', port, noDelay: true }).setEncoding('latin1')
  await once(socket, 'connect')
  return socket
}

export function head(line: string, token: string): string {
  return `${line} HTTP/1.1\r\nhost: localhost\r\nauthorization: Bearer ${token}\r\n`
}

export interface Wire {
  /** Does not wait for the answer to the request before. */
  post(json: string): void
  close(): void
}

/** One connection for a branch's events and one for its feed. Any answer but a success throws. */
export async function connectBranch(
  port: number,
  token: string,
  onData: (json: string) => void,
): Promise<Wire> {
  const [events, feed] = await Promise.all([open(port), open(port)])
  for (const socket of [events, feed]) {
    socket.on('data', (text: string) => {
      if (/HTTP\/1\.1 [^2]/.test(text)) throw new Error(`The server answered: ${text}`)
    })
  }
  let rest = ''
  feed.on('data', (text: string) => {
    const lines = (rest + text).split('\n')
    rest = lines.pop() as string
    for (const line of lines) if (line.startsWith('data: ')) onData(line.slice('data: '.length))
  })
  feed.write(`${head('GET /v1/changes', token)}\r\n`)
  await once(feed, 'data')

  const post = `${head('POST /v1/events', token)}content-type: application/json\r\ncontent-length: `
  return {
    post: (json) => void events.write(`${post}${json.length}\r\n\r\n${json}`),
    close() {
      events.destroy()
      feed.destroy()
    },
  }
}
