import { once } from 'node:events'
import { type AddressInfo, connect, createServer, type Socket } from 'node:net'

interface Connection {
  sockets: [Socket, Socket]
  silent: boolean
}

/** Passes connections on to a port on loopback, and can break them as a network does. */
export class LoopbackProxy {
  target: number
  readonly #server = createServer({ noDelay: true }, (client) => this.#pass(client))
  readonly #connections = new Set<Connection>()
  #stalled = false

  static async start(target = 0): Promise<LoopbackProxy> {
    const proxy = new LoopbackProxy(target)
    await once(proxy.#server.listen(0, '127.0.0.1'), 'listening')
    return proxy
  }

  private constructor(target: number) {
    this.target = target
  }

  get port(): number {
    return (this.#server.address() as AddressInfo).port
  }

  /** Holds all traffic, that of new connections too, and later lets it through. */
  stall(stalled: boolean): void {
    this.#stalled = stalled
    for (const connection of this.#connections) this.#regulate(connection)
  }

  /** The open connections carry nothing ever again, not even their end, as when a firewall forgets them. */
  silence(): void {
    for (const connection of this.#connections) {
      connection.silent = true
      this.#regulate(connection)
    }
  }

  /** Ends the open connections, with whatever was on its way. */
  cut(): void {
    for (const { sockets } of this.#connections) for (const socket of sockets) socket.destroy()
    this.#connections.clear()
  }

  close(): void {
    this.#server.close()
    this.cut()
  }

  #pass(client: Socket): void {
    if (this.target === 0) return void client.destroy()
    const upstream = connect({ port: this.target, host: '127.0.0.1', noDelay: true })
    const connection: Connection = { sockets: [client, upstream], silent: false }
    this.#connections.add(connection)
    for (const [from, to] of [connection.sockets, [upstream, client]] as const) {
      from
        .on('data', (bytes) => to.write(bytes))
        .on('error', () => {})
        .on('close', () => {
          if (!connection.silent) to.end()
          if (to.destroyed) this.#connections.delete(connection)
        })
    }
    this.#regulate(connection)
  }

  #regulate({ sockets, silent }: Connection): void {
    for (const socket of sockets) socket[silent || this.#stalled ? 'pause' : 'resume']()
  }
}
