import { Consumer } from '@platformatic/kafka'
import { Bell } from '../bell.js'
import { type Bookmark, partitionName } from '../log/log.js'
import type { Cluster } from './cluster.js'
import { answered, causeOf } from './failures.js'
import { commitOffsets, protocolOf } from './group-offsets.js'
import type { TopicPartition } from './layout.js'
import type { Troubles } from './troubles.js'

const CHECK_MS = 500
const HEARTBEAT_MS = 500
const LEAVE_MS = 1000
/** A rebalance may take a session, without heartbeats, and this much more. */
const REJOIN_MS = 3000
/** What brokers allow as a session's timeout by default. */
const SESSION_MS = { least: 6000, most: 1_800_000 }

export interface GroupTerms {
  groupId: string
  /** Only members with the same one can be in the group together. */
  token: string
  streams: readonly string[]
  leaseMs: number
  /** The positions in the database, to mirror. */
  positions(): Promise<Bookmark[]>
  onChange(): void
}

/**
 * This process's place in a consumer group. The group only spreads the partitions: a member reads from
 * the positions in the database, and keeps its share through an outage, since the compare-and-set is the fence.
 */
export class Group {
  readonly #cluster: Cluster
  readonly #troubles: Troubles
  readonly #terms: GroupTerms
  readonly #sessionMs: number
  readonly #bell = new Bell()
  readonly #running: Promise<void>
  #assigned: { topic: string; partitions: number[] }[] = []
  #member: Consumer | undefined
  #left = false

  constructor(cluster: Cluster, troubles: Troubles, terms: GroupTerms) {
    this.#cluster = cluster
    this.#troubles = troubles
    this.#terms = terms
    this.#sessionMs = Math.min(Math.max(terms.leaseMs, SESSION_MS.least), SESSION_MS.most)
    this.#running = this.#run()
  }

  share(): TopicPartition[] {
    return this.#partitions().filter((place) =>
      this.#assigned.some(
        ({ topic, partitions }) => topic === place.topic && partitions.includes(place.partition),
      ),
    )
  }

  async leave(): Promise<void> {
    this.#left = true
    this.#bell.ring()
    // A join can last as long as a dead member's session, and a commit as long as an outage.
    const cutShort = setTimeout(
      () => this.#member && close(this.#member),
      this.#member?.isActive() ? LEAVE_MS : 0,
    )
    await this.#running
    clearTimeout(cutShort)
  }

  async #run(): Promise<void> {
    while (!this.#left) {
      await this.#beMember()
      if (!this.#left) await this.#bell.wait(CHECK_MS)
    }
  }

  #partitions(): TopicPartition[] {
    return this.#cluster.layout.partitions.filter(({ stream }) => this.#terms.streams.includes(stream))
  }

  /** Joins, and stays until the client gives up or the partitions change, which it would not notice itself. */
  async #beMember(): Promise<void> {
    const { streams } = this.#terms
    const describe = () => this.#partitions().map(partitionName).join()
    const joinedFor = describe()
    const member = this.#newMember()
    this.#member = member
    const inTouch = this.#watch(member)

    try {
      this.#cluster.requireTopics(streams)
      for (const stream of streams) member.topics.track(this.#cluster.topics.get(stream) as string)
      await member.joinGroup({})
      for (let mirrored = '', last = false; !last; ) {
        await this.#bell.wait(CHECK_MS)
        inTouch()
        last = this.#left || describe() !== joinedFor
        // The lanes report an outage, and the next round mirrors what this one could not.
        mirrored = await this.#mirror(member, mirrored).catch(() => '')
      }
    } catch (error) {
      this.#fail(error)
    } finally {
      await close(member)
    }
  }

  /** Follows the member's assignments. Returns a check that throws once it has failed, or been silent for a session. */
  #watch(member: Consumer): () => void {
    let failure: unknown
    let heardMs = performance.now()
    const heard = (): void => {
      heardMs = performance.now()
      this.#troubles.clear(this)
    }
    member.on('error', (error) => {
      failure = error
    })
    member.on('consumer:heartbeat:end', heard)
    member.on('consumer:heartbeat:error', ({ error }) => this.#fail(error))
    member.on('consumer:group:join', () => {
      heard()
      this.#assigned = member.assignments ?? []
      this.#terms.onChange()
    })
    return () => {
      if (failure) throw failure
      if (performance.now() - heardMs > this.#sessionMs + REJOIN_MS)
        throw new Error('its coordinator does not answer')
    }
  }

  #fail(error: unknown): void {
    const taken = answered(error, 'INCONSISTENT_GROUP_PROTOCOL')
    // The fence stops only this store's own processes, and the others may be applying these events too.
    if (taken) this.#assigned = []
    const cause = taken
      ? "it is in use by another program, or by another store's consumer. Stop that one, or give this one its own group or --kafka-prefix"
      : causeOf(error)
    if (!this.#left) this.#troubles.raise(this, `Cannot be in the group ${this.#terms.groupId}: ${cause}.`)
  }

  #newMember(): Consumer {
    const { groupId, token } = this.#terms
    const options = this.#cluster.clientOptions()
    const sessionTimeout = this.#sessionMs
    return new Consumer({
      ...options,
      groupId,
      // The broker admits only members that share a protocol. Any other would take partitions and apply them elsewhere.
      protocols: [{ name: protocolOf(token), version: 1 }],
      sessionTimeout,
      rebalanceTimeout: sessionTimeout,
      heartbeatInterval: HEARTBEAT_MS,
      requestTimeout: sessionTimeout + options.requestTimeout,
      leaveGroupTimeout: LEAVE_MS,
    })
  }

  /** Commits the share's positions to the group, for lag tools and for a consumer that takes over. */
  async #mirror(member: Consumer, before: string): Promise<string> {
    const stored = new Map((await this.#terms.positions()).map((one) => [partitionName(one), one]))
    const commits = this.share().map((place) => {
      const { offset = 0, firstOffset = 0 } = stored.get(partitionName(place)) ?? {}
      return { topic: place.topic, partition: place.partition, offset, firstOffset }
    })
    const now = JSON.stringify(commits)
    const coordinator = this.#cluster.layout.brokers.get(member.coordinatorId ?? -1)
    if (now === before || commits.length === 0 || !member.isActive() || !coordinator) return before
    await commitOffsets(await member.connections.get(coordinator), member, this.#terms.token, commits)
    return now
  }
}

/** Where the broker refuses its leaving, the client keeps its connections. */
function close(member: Consumer): Promise<void> {
  return member.close().catch(() => member.connections.close())
}
