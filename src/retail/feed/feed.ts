import { setTimeout as sleep } from 'node:timers/promises'
import { type Engine, type Mark, shareCalls } from 'evenkeel'
import type { EventStream } from 'evenkeel/server'
import { stockConsumer } from '../stock/consumer.js'
import { type LevelQuery, readLevels, readLevelsById } from '../stock/levels.js'
import { type Absence, findMissed } from './missed.js'
import { BEGINNING, type Levels, Reader } from './reader.js'
import { Touched } from './touched.js'

const WAIT_MS = 5000
/** Under load, a round then serves several batches. */
const REST_MS = 10
const SHARED_AT_ONCE = 5000

/** Follows the stock consumer's journal while any feed of this process is open, and tells each what it is owed. */
export class Feed {
  readonly #engine: Engine
  readonly #onError: (error: unknown) => void
  /** By branch. Under undefined are the readers of all. */
  readonly #readers = new Map<string | undefined, Set<Reader>>()
  readonly #levels: Levels
  readonly #findMark: (ids: readonly (string | undefined)[]) => Promise<(Mark | undefined)[]>
  readonly #findMissed: (absences: readonly Absence[]) => Promise<(string[] | undefined)[]>
  /** How far it has followed. Undefined while it rests. */
  #mark: Mark | undefined

  constructor(engine: Engine, onError: (error: unknown) => void) {
    this.#engine = engine
    this.#onError = onError
    // After a restart every branch comes back at once. Each kind of read takes one connection, so batches go on.
    const inTurn = <In, Out>(read: (given: In) => Promise<Out>) =>
      shareCalls((given: In[]) => Promise.all(given.map(read)), 1)
    const page = inTurn((query: LevelQuery) => engine.read(stockConsumer, (sql) => readLevels(sql, query)))
    this.#findMark = inTurn((id: string | undefined) => engine.mark(stockConsumer, id))
    this.#findMissed = shareCalls((absences: Absence[]) => findMissed(engine, absences), SHARED_AT_ONCE)
    this.#levels = {
      id: () => this.#mark?.id ?? BEGINNING,
      page: async (query) => (await page([query])).flat(),
      byId: shareCalls(
        (ids: string[]) => engine.read(stockConsumer, (sql) => readLevelsById(sql, ids)),
        SHARED_AT_ONCE,
      ),
    }
  }

  /** Resolves once the feed is open. It starts after the event with this id, or else now. */
  async open(
    branch: string | undefined,
    lastId: string | undefined,
    start: () => EventStream,
  ): Promise<void> {
    const [from] = await this.#findMark([lastId])
    const end = from && lastId === undefined ? from : await this.#engine.mark(stockConsumer)
    const stream = start()
    if (stream.signal.aborted) return

    const reader = new Reader(branch, from?.id ?? BEGINNING, stream, this.#levels)
    const ofBranch = this.#readers.get(branch) ?? new Set()
    this.#readers.set(branch, ofBranch.add(reader))
    stream.signal.addEventListener('abort', () => {
      ofBranch.delete(reader)
      if (ofBranch.size === 0) this.#readers.delete(branch)
    })
    const to = this.#mark ?? end
    if (!this.#mark) void this.#follow(end)
    void this.#serve(reader, from?.tables === to.tables ? { branch, from, to } : undefined)
  }

  async #serve(reader: Reader, absence: Absence | undefined): Promise<void> {
    try {
      if (!absence) reader.owe(undefined)
      else if (absence.from.position < absence.to.position) reader.owe((await this.#findMissed([absence]))[0])
      await reader.run()
    } catch (error) {
      this.#fail(error, [reader])
    }
  }

  async #follow(start: Mark): Promise<void> {
    let mark = start
    try {
      while (this.#readers.size > 0) {
        this.#mark = mark
        await sleep(REST_MS)
        const batches = await this.#engine.follow(stockConsumer, mark, { waitMs: WAIT_MS })
        if (batches) {
          this.#tell(await new Touched().add(this.#engine, batches))
          mark = batches.at(-1)?.mark ?? mark
        } else {
          mark = await this.#engine.mark(stockConsumer)
          for (const reader of this.#everyReader()) reader.owe(undefined)
        }
      }
    } catch (error) {
      this.#fail(error, this.#everyReader())
    }
    this.#mark = undefined
  }

  #tell(touched: Touched): void {
    for (const branch of [...touched.branches, undefined])
      for (const reader of this.#readers.get(branch) ?? []) reader.owe(touched.levels(branch))
  }

  #everyReader(): Reader[] {
    return [...this.#readers.values()].flatMap((readers) => [...readers])
  }

  /** A feed that stayed open would look as if nothing changed. Its reader comes back, and misses nothing. */
  #fail(error: unknown, readers: readonly Reader[]): void {
    for (const reader of readers) reader.end()
    this.#onError(error)
  }
}
