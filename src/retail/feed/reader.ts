import type { EventStream } from 'evenkeel/server'
import { levelId } from '../stock/ledger.js'
import type { LevelQuery, StockLevel } from '../stock/levels.js'
import { BEGINNING, formatPlace } from './place.js'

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

/** What takes a reader from one mark to the next: these `levelId`s, or else all, from those after `after` on. */
export interface Sweep {
  from: string
  to: string
  ids: readonly string[] | undefined
  after: string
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
  #wake = (): void => {}

  constructor(branch: string | undefined, stream: EventStream, levels: Levels) {
    this.#branch = branch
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

  /** Sends until the stream ends. It must be owed all that it has missed after its mark, or after its unfinished sweep. */
  async run(start: string | Sweep): Promise<void> {
    const { signal } = this.#stream
    const keepAlive = setTimeout(() => this.#wake(), KEEP_ALIVE_MS).unref()
    signal.addEventListener('abort', () => this.#wake())
    try {
      let from = typeof start === 'string' ? start : await this.#send(start)
      while (!signal.aborted) {
        const ids = this.#owed === 'all' ? undefined : [...this.#owed]
        this.#owed = new Set()
        const woken = new Promise<void>((resolve) => {
          this.#wake = resolve
        })
        from = await this.#send({ from: ids ? from : BEGINNING, to: this.#levels.id(), ids, after: '' })
        keepAlive.refresh()
        await woken
      }
    } finally {
      clearTimeout(keepAlive)
    }
  }

  /** Goes in order, and each id says how far, so a reader that is cut off neither misses a level nor starts again. */
  async #send({ from, to, ids, after }: Sweep): Promise<string> {
    const rest = ids?.filter((id) => id > after).sort()
    for (let more = true; more && !this.#stream.signal.aborted; ) {
      const levels = rest
        ? (await this.#levels.byId(rest.splice(0, LEVELS_AT_ONCE))).filter((level) => level !== undefined)
        : await this.#page(after)
      more = (rest ?? levels.splice(LEVELS_AT_ONCE)).length > 0
      const last = more ? undefined : levels.at(-1)
      const events = levels.map((data) => {
        after = levelId(data.sku, data.branch)
        return { data, id: data === last ? to : formatPlace({ from, sweep: { to, after } }) }
      })
      await this.#stream.send(more || last ? events : [{ id: to }])
    }
    return to
  }

  /** With one level more than is sent, which shows whether it is the last page. */
  #page(after: string): Promise<StockLevel[]> {
    const [sku = '', branch = ''] = after.split('\n')
    return this.#levels.page({ branch: this.#branch, after: [sku, branch], limit: LEVELS_AT_ONCE + 1 })
  }
}
