import { fork } from 'node:child_process'
import { once } from 'node:events'
import { postAll } from '../sender.js'
import type { Contestant } from './contestant.js'
import { createTables, readResults } from './tables.js'

const TILLS = 200

/** Each sale is one request to a central handler, which reads the level and writes it back. */
export const rest: Contestant = {
  name: 'Read-then-write REST',
  unsafe: true,
  only: 'stock',

  async prepare({ database }, subject, events) {
    await createTables(database, subject)
    const bodies = Array.from(events, (event) => JSON.stringify(event))
    const server = fork(new URL('./rest-server.ts', import.meta.url), [database])
    const [port] = await once(server, 'message')
    return {
      work: () => postAll(port, bodies, TILLS),
      async finish() {
        server.disconnect()
        await once(server, 'exit')
        return readResults(database, subject)
      },
    }
  },
}
