import type { EventStream } from 'evenkeel/server'
import type { LevelQuery, StockLevel } from '../stock/levels.js'

/** The id that stands before everything. Whoever comes with it is sent every level. */
export const BEGINNING = '0'

const LEVELS_AT_ONCE = 500
const MOST_OWED = 250_000
const KEEP_ALIVE_MS = 15_000

/** Where a reader's levels come from. */
export interface Levels {
  /** An id up to which every change has been made known to the readers. */
  id(): string
  byId(ids: readonly string[]): Promise<(StockLevel | undefined)[]>
  page(query: LevelQuery): Promise<StockLevel[]>
}

/**
 * One open feed. It keeps which levels it is owed, never their values, and reads them when there is room
 * to send. So a level that changes many times meanwhile goes once, and never after a newer value.
 */
export class Reader {
  readonly #branch: string | undefined
  readonly #stream: EventStream
  readonly #levels: Levels
  #owed: Set<string> | 'all' = new Set()
  /** It has been sent all up to here. */
  #id: string
  #wake = (): void => {}

  constructor(branch: string | undefined, id: string, stream: EventStream, levels: Levels) {
    this.#branch = branch
    this.#id = id
    this.#stream = stream
    this.#levels = levels
  }

  /** Undefined owes it every level. */
  owe(ids: readonly string[] | undefined): void {
    if (!ids) this.#owed = 'all'
    else if (this.#owed !== 'all') {
      for (const id of ids) this.#owed.add(id)
      if (this.#owed.size > MOST_OWED) this.end()
    }
    if (ids?.length !== 0) this.#wake()
  }

  end(): void {
    this.#stream.end()
  }

  /** Sends until the stream ends. It must be owed all that it has missed by then. */
  async run(): Promise<void> {
    const { signal } = this.#stream
    const keepAlive = setTimeout(() => this.#wake(), KEEP_ALIVE_MS).unref()
    signal.addEventListener('abort', () => this.#wake())
    try {
      while (!signal.aborted) {
        const owed = this.#owed
        this.#owed = new Set()
        const woken = new Promise<void>((resolve) => {
          this.#wake = resolve
        })
        const id = this.#levels.id()
        await (owed === 'all' ? this.#sendAll(id) : this.#sendSome([...owed], id))
        keepAlive.refresh()
        await woken
      }
    } finally {
      clearTimeout(keepAlive)
    }
  }

  async #sendSome(ids: readonly string[], id: string): Promise<void> {
    for (let at = 0, last = false; !last && !this.#stream.signal.aborted; at += LEVELS_AT_ONCE) {
      last = at + LEVELS_AT_ONCE >= ids.length
      const levels = await this.#levels.byId(ids.slice(at, at + LEVELS_AT_ONCE))
      await this.#send(
        levels.filter((level) => level !== undefined),
        last ? id : this.#id,
      )
    }
  }

  async #sendAll(id: string): Promise<void> {
    this.#id = BEGINNING
    let after: LevelQuery['after']
    do {
      const levels = await this.#levels.page({ branch: this.#branch, after, limit: LEVELS_AT_ONCE })
      const last = levels[LEVELS_AT_ONCE - 1]
      after = last && [last.sku, last.branch]
      await this.#send(levels, after ? this.#id : id)
    } while (after && !this.#stream.signal.aborted)
  }

  /** Only the last event moves the id on, so a reader that is cut off before it misses none of the others. */
  #send(levels: readonly StockLevel[], id: string): Promise<void> {
    const events = levels.map((data, index) => ({ id: index === levels.length - 1 ? id : this.#id, data }))
    this.#id = id
    return this.#stream.send(events.length > 0 ? events : [{ id }])
  }
}
