import { setTimeout as sleep } from 'node:timers/promises'
import pg from 'pg'
import { Bell } from '../bell.js'
import type { Hint, Hints } from './database.js'

const CHANNEL = 'evenkeel'
const PING_MS = 10_000
/** Under load, hints then travel together. */
const REST_MS = 10
const RECONNECT_MS = 1000

/** Hints within this process. */
export class LocalHints implements Hints {
  readonly #listeners = new Set<{ wanted: Hint; listener: () => void }>()

  send(hint: Hint): void {
    for (const { wanted, listener } of this.#listeners) if (wanted === hint) listener()
  }

  listen(hint: Hint, listener: () => void): () => void {
    const entry = { wanted: hint, listener }
    this.#listeners.add(entry)
    return () => this.#listeners.delete(entry)
  }
}

/**
 * Hints between processes, over a connection of their own. NOTIFY inside the working transactions
 * would make them all commit one at a time, because it takes a lock on the whole server.
 */
export class SharedHints extends LocalHints {
  readonly #outgoing = new Set<Hint>()
  readonly #bell = new Bell()
  readonly #running: Promise<void>
  #closed = false

  constructor(config: pg.ClientConfig, databaseId: string) {
    super()
    this.#running = this.#run(config, databaseId)
  }

  override send(hint: Hint): void {
    super.send(hint)
    this.#outgoing.add(hint)
    this.#bell.ring()
  }

  async close(): Promise<void> {
    this.#closed = true
    this.#bell.ring()
    await this.#running
  }

  async #run(config: pg.ClientConfig, databaseId: string): Promise<void> {
    while (!this.#closed) {
      const client = new pg.Client({ ...config, query_timeout: PING_MS })
      try {
        await this.#relay(client, databaseId)
      } catch {
        // Polling covers the gap, and the working transactions report the outage.
        const retryAt = Date.now() + RECONNECT_MS
        while (!this.#closed && Date.now() < retryAt) await this.#bell.wait(retryAt - Date.now())
      } finally {
        await client.end()
      }
    }
  }

  async #relay(client: pg.Client, databaseId: string): Promise<void> {
    client.on('error', this.#bell.ring)
    client.on('notification', ({ payload = '' }) => {
      const [sender, ...hints] = payload.split(' ')
      if (sender !== databaseId) for (const hint of hints) super.send(hint as Hint)
    })
    await client.connect()
    await client.query(`listen ${CHANNEL}`)
    do {
      await this.#bell.wait(PING_MS)
      const payload = [databaseId, ...this.#outgoing].join(' ')
      this.#outgoing.clear()
      await client.query('select pg_notify($1, $2)', [CHANNEL, payload])
      if (!this.#closed) await sleep(REST_MS)
    } while (!this.#closed || this.#outgoing.size > 0)
  }
}
