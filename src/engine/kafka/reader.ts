import type { ConnectionPool } from '@platformatic/kafka'
import { BATCH_BYTES } from '../event/limits.js'
import { groupBy } from '../group-by.js'
import { type Bookmark, type Break, partitionName, pastSlices, type Read, type Slice } from '../log/log.js'
import { fairShares } from '../log/shares.js'
import { splitBatches } from './batches.js'
import { findBreak } from './breaks.js'
import { type Cluster, connect } from './cluster.js'
import { answered, causeOf } from './failures.js'
import { type Fetched, fetchFrom } from './fetch.js'
import type { TopicPartition } from './layout.js'
import { type Address, nameOf } from './options.js'
import { ReadAhead } from './read-ahead.js'
import type { Troubles } from './troubles.js'

const WAIT_MS = 500
const REST_MS = 400
/** What a lane fetches ahead, shared among its partitions. */
const AHEAD_BYTES = 4 * 1024 * 1024
const LEAST_PARTITION_BYTES = 64 * 1024

interface Source {
  place: TopicPartition
  ahead: ReadAhead
  fetching: boolean
  /** When a fetch last brought something. The one that has waited longest goes first. */
  servedMs: number
  restsUntilMs: number
  found?: Break
}

/**
 * One lane's view of its partitions. A read never waits: it gives what has been fetched, and starts
 * the fetches for more. So the next batch crosses the network while this one is in the database.
 */
export class Reader {
  readonly #cluster: Cluster
  readonly #troubles: Troubles
  readonly #wake: () => void
  readonly #pool: ConnectionPool
  readonly #busyBrokers = new Set<string | undefined>()
  #sources = new Map<string, Source>()
  #closed = false

  constructor(cluster: Cluster, troubles: Troubles, wake: () => void) {
    this.#cluster = cluster
    this.#troubles = troubles
    this.#wake = wake
    this.#pool = cluster.newPool()
  }

  readonly read: Read = async (from, limit, underWay) => {
    const sources = this.#follow(from)
    const starts = pastSlices(
      sources.map(({ ahead }) => ahead.at),
      underWay,
    )
    const shares = fairShares(
      sources.map((source, index) => this.#backlogOf(source, starts[index] as Bookmark)),
      limit,
    )
    const slices: Slice[] = []
    const breaks: Break[] = []
    let bytes = BATCH_BYTES
    for (const [index, source] of sources.entries()) {
      if (source.found) breaks.push(source.found)
      source.found = undefined
      const slice = source.ahead.offer(starts[index] as Bookmark, shares[index] ?? 0, bytes, Date.now())
      if (slice.to.offset === slice.from.offset) continue
      slices.push(slice)
      bytes -= slice.bytes
    }
    this.#fetchMore(sources)
    return { slices, breaks }
  }

  close(): Promise<void> {
    this.#closed = true
    return this.#pool.close()
  }

  /** None for a partition that cannot be read, whose share would be lost to the others. */
  #backlogOf(source: Source, start: Bookmark): number {
    try {
      const backlog = source.ahead.backlogAt(start, Date.now())
      this.#troubles.clear(source.ahead)
      return backlog
    } catch (error) {
      this.#fail(source, source.ahead, error)
      return 0
    }
  }

  /** Keeps what was fetched for the partitions that are still at these places, and forgets the rest. */
  #follow(from: readonly Bookmark[]): Source[] {
    const places = new Map(this.#cluster.layout.partitions.map((place) => [partitionName(place), place]))
    const before = this.#sources
    this.#sources = new Map()
    for (const bookmark of from) {
      const name = partitionName(bookmark)
      const [place, old] = [places.get(name), before.get(name)]
      if (!place) continue
      if (old?.ahead.follow(bookmark)) {
        this.#sources.set(name, Object.assign(old, { place }))
        before.delete(name)
      } else {
        const ahead = new ReadAhead(place.topic, bookmark)
        this.#sources.set(name, {
          place,
          ahead,
          fetching: false,
          servedMs: 0,
          restsUntilMs: 0,
        })
      }
    }
    for (const source of before.values())
      for (const cause of [source, source.ahead]) this.#troubles.clear(cause)
    return [...this.#sources.values()]
  }

  #fetchMore(sources: readonly Source[]): void {
    const partitionBytes = Math.max(LEAST_PARTITION_BYTES, Math.ceil(AHEAD_BYTES / sources.length))
    const ready = sources.filter(
      ({ fetching, restsUntilMs }) => !fetching && restsUntilMs <= performance.now(),
    )
    for (const [leader, led] of groupBy(ready, ({ place }) => place.leader)) {
      const low = led.filter(({ ahead }) => ahead.packedBytes < partitionBytes)
      if (low.length === 0 || this.#busyBrokers.has(leader && nameOf(leader))) continue
      // While the broker holds a fetch, no partition that was left out of it can be asked for.
      const waitMs = low.length === led.length ? WAIT_MS : 0
      low.sort((a, b) => a.servedMs - b.servedMs)
      void this.#fetch(leader, low, { waitMs, partitionBytes })
    }
  }

  async #fetch(
    leader: Address | undefined,
    sources: readonly Source[],
    options: { waitMs: number; partitionBytes: number },
  ): Promise<void> {
    const setBusy = (busy: boolean) => {
      this.#busyBrokers[busy ? 'add' : 'delete'](leader && nameOf(leader))
      for (const source of sources) source.fetching = busy
    }
    setBusy(true)
    const wanted = sources.map(({ place, ahead }) => ({ place, ...ahead.next }))
    const answers = connect(this.#pool, leader).then((connection) => fetchFrom(connection, wanted, options))
    const outcomes = await Promise.allSettled(
      sources.map(async (source, index) => this.#receive(source, (await answers)[index] as Fetched)),
    )
    for (const [index, outcome] of outcomes.entries()) {
      const source = sources[index] as Source
      if (this.#closed || this.#sources.get(partitionName(source.place)) !== source) continue
      if (outcome.status === 'fulfilled') this.#troubles.clear(source)
      else this.#fail(source, source, outcome.reason)
    }
    setBusy(false)
    // The leaders may have moved. If the cluster cannot say, the next fetch fails too and reports it.
    if (outcomes.some(({ status }) => status === 'rejected')) this.#cluster.refresh().catch(() => {})
    this.#wake()
  }

  /** `part` is what failed: the fetch, or unpacking what it brought. Either may mend while the other does not. */
  #fail(source: Source, part: Source | ReadAhead, error: unknown): void {
    const { place, ahead } = source
    const where = `partition ${place.partition} of topic ${place.topic} from offset ${ahead.at.offset}`
    this.#troubles.raise(part, `Cannot read ${where}: ${causeOf(error)}.`)
    source.restsUntilMs = performance.now() + REST_MS
  }

  async #receive(source: Source, { error, diverges, aborted, bytes }: Fetched): Promise<void> {
    const { place, ahead } = source
    if (!diverges && !answered(error, 'OFFSET_OUT_OF_RANGE')) {
      if (error) throw error
      const batches = splitBatches(bytes, aborted)
      ahead.add(batches)
      if (batches.length > 0) source.servedMs = performance.now()
      return
    }

    source.restsUntilMs = performance.now() + REST_MS
    // What was fetched before is real, and may be all that is left of it. So it is applied first.
    if (ahead.backlog > 0) return
    source.found = await findBreak(this.#cluster, place.topic, ahead.at, diverges)
  }
}
