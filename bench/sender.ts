// Requests on bare sockets: the load shares two cores with what it measures.

import type { Socket } from 'node:net'
import { setTimeout as sleep } from 'node:timers/promises'
import { TOKEN } from './server.js'
import { head, open } from './wire.js'

/** One connection, with one request at a time. Any answer but a success rejects. */
export class Sender {
  readonly #socket: Socket
  #received = ''
  #waiting: { resolve(body: string): void; reject(error: Error): void } | undefined

  static async connect(port: number): Promise<Sender> {
    return new Sender(await open(port))
  }

  private constructor(socket: Socket) {
    this.#socket = socket
      .on('data', (text: string) => this.#receive(text))
      .on('close', () => this.#waiting?.reject(new Error('The server closed the connection.')))
  }

  get(path: string): Promise<string> {
    return this.#send(`${head(`GET ${path}`, TOKEN)}\r\n`)
  }

  post(json: string, { wait = false } = {}): Promise<string> {
    const headers = `content-type: application/json\r\ncontent-length: ${json.length}\r\n${wait ? 'prefer: wait=60\r\n' : ''}`
    return this.#send(`${head('POST /v1/events', TOKEN)}${headers}\r\n${json}`)
  }

  close(): void {
    this.#socket.destroy()
  }

  #send(request: string): Promise<string> {
    return new Promise((resolve, reject) => {
      this.#waiting = { resolve, reject }
      this.#socket.write(request, 'latin1')
    })
  }

  #receive(text: string): void {
    this.#received += text
    const bodyAt = this.#received.indexOf('\r\n\r\n') + 4
    const length = Number(/content-length: (\d+)/i.exec(this.#received.slice(0, bodyAt))?.[1])
    if (!(this.#received.length >= bodyAt + length)) return
    const answer = this.#received
    this.#received = ''
    if (answer.startsWith('HTTP/1.1 2')) this.#waiting?.resolve(answer.slice(bodyAt))
    else this.#waiting?.reject(new Error(`The server answered: ${answer}`))
  }
}

/** Posts the bodies from this many connections, each as soon as its last one is answered. */
export async function postAll(
  port: number,
  bodies: readonly string[],
  connections: number,
  options?: { wait: boolean },
): Promise<void> {
  const rest = bodies.values()
  await Promise.all(
    Array.from({ length: connections }, async () => {
      const sender = await Sender.connect(port)
      for (const body of rest) await sender.post(body, options)
      sender.close()
    }),
  )
}

/** Resolves once all that Evenkeel has acknowledged is applied. */
export async function applied(port: number): Promise<void> {
  const sender = await Sender.connect(port)
  while (JSON.parse(await sender.get('/v1/status')).lag > 0) await sleep(50)
  sender.close()
}
