import { setTimeout as sleep } from 'node:timers/promises'
import { type Engine, type Mark, shareCalls } from 'evenkeel'
import type { EventStream } from 'evenkeel/server'
import { stockConsumer } from '../stock/consumer.js'
import { type LevelQuery, readLevels, readLevelsById } from '../stock/levels.js'
import { type Absence, findMissed } from './missed.js'
import { BEGINNING, type Place, parsePlace } from './place.js'
import { type Levels, Reader, type Sweep } from './reader.js'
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
    const page = inTurn((query: LevelQuery) =>
      engine.read(stockConsumer, (sql) => readLevels(sql, { ...query, emptied: true })),
    )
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
    const [end] = (await this.#findMark([undefined])) as [Mark]
    const stream = start()
    if (stream.signal.aborted) return

    const reader = new Reader(branch, stream, this.#levels)
    const ofBranch = this.#readers.get(branch) ?? new Set()
    this.#readers.set(branch, ofBranch.add(reader))
    stream.signal.addEventListener('abort', () => {
      ofBranch.delete(reader)
      if (ofBranch.size === 0) this.#readers.delete(branch)
    })
    const now = this.#mark ?? end
    if (!this.#mark) void this.#follow(end)
    this.#catchUp(reader, branch, parsePlace(lastId ?? end.id), now)
      .then((start) => reader.run(start))
      .catch((error: unknown) => this.#fail(error, [reader]))
  }

  /** Owes a reader what it has missed until `now`, and returns where it starts. */
  async #catchUp(
    reader: Reader,
    branch: string | undefined,
    { from, sweep }: Place,
    now: Mark,
  ): Promise<string | Sweep> {
    const markOf = async (id: string): Promise<Mark | undefined> => {
      const [mark] = id === now.id ? [now] : await this.#findMark([id])
      return mark?.tables === now.tables ? mark : undefined
    }
    const between = async (start: Mark | undefined, to: Mark): Promise<string[] | undefined> => {
      if (!start) return undefined
      if (start.position >= to.position) return []
      return (await this.#findMissed([{ branch, from: start, to }]))[0]
    }

    const reached = await markOf(sweep?.to ?? from)
    const missed = await between(reached, now)
    reader.owe(missed)
    if (!sweep || !reached || !missed) return from
    if (from === BEGINNING) return { ...sweep, from, ids: undefined }
    const ids = await between(await markOf(from), reached)
    if (ids) return { ...sweep, from, ids }
    // A sweep of some levels goes in another order than one of all, so the one cannot be finished as the other.
    reader.owe(undefined)
    return from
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
