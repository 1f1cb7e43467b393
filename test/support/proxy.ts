import { onTestFinished } from 'vitest'
import { LoopbackProxy } from '../../scripts/proxy.js'

/** A proxy in front of a database, which can hold all traffic without closing a connection. */
export async function stallingProxy(database) {
  const url = new URL(database)
  const proxy = await LoopbackProxy.start(Number(url.port))
  onTestFinished(() => proxy.close())
  url.port = proxy.port
  return { database: url.href, stall: (on) => proxy.stall(on), silence: () => proxy.silence() }
}
