import { once } from 'node:events'
import { connect, createServer } from 'node:net'
import { onTestFinished } from 'vitest'

/** A loopback proxy in front of a database, which can hold all traffic without closing a connection. */
export async function stallingProxy(database) {
  const url = new URL(database)
  const port = Number(url.port)
  const sockets = new Set()
  let stalled = false
  const server = createServer((client) => {
    const upstream = connect(port, '127.0.0.1')
    for (const [from, to] of [
      [client, upstream],
      [upstream, client],
    ]) {
      sockets.add(from)
      from
        .on('data', (bytes) => to.write(bytes))
        .on('error', () => {})
        .on('close', () => to.end())
      if (stalled) from.pause()
    }
  }).listen(0, '127.0.0.1')
  await once(server, 'listening')
  onTestFinished(() => {
    server.close()
    for (const socket of sockets) socket.destroy()
  })
  url.port = server.address().port

  function stall(on) {
    stalled = on
    for (const socket of sockets) socket[on ? 'pause' : 'resume']()
  }
  return { database: url.href, stall }
}
