import type { App } from '../app.js'
import type { Registered } from '../consumer/registration.js'
import type { Store } from '../database/store.js'
import { EvenkeelError } from '../errors.js'
import type { CloudEvent } from '../event/cloud-event.js'
import type { EventIdentity } from '../event/envelope.js'
import { identityHash } from '../event/fingerprint.js'
import { limits } from '../event/limits.js'
import { type Trace, traceOf } from '../event/trace.js'
import type { Log, NewRecord, Position } from '../log/log.js'
import { shareCalls } from '../shared-calls.js'
import { type Accepted, acceptEvents, type ValidEvent } from './accept.js'
import { type Entry, findEntries } from './entries.js'
import { type Progress, passing, type WaitOptions } from './progress.js'
import { answersOf, type EventResult, outcomeOf } from './result.js'

const MOST_PENDING_BYTES = 8 * limits.requestBytes

export interface PublishOptions extends WaitOptions {
  /** Extension attributes to set on each event, whatever it says itself, such as who sent it. */
  attributes?: Readonly<Record<string, string>>
  /** The trace of the request that brought the events. Each that has no trace of its own is given it. */
  trace?: Trace
  /** Sees the events once they are all valid. If it throws, none is stored. */
  check?: (events: readonly ValidEvent[]) => unknown
}

/** Takes events into the log, and tells what became of them. */
export class Intake {
  readonly #app: App
  readonly #log: Log
  readonly #progress: Progress
  readonly #consumers: readonly Registered[]
  readonly #append: (records: readonly NewRecord[]) => Promise<Position[]>
  readonly #entriesOf: (identities: readonly string[]) => Promise<Entry[][]>
  #pendingBytes = 0

  constructor(app: App, consumers: readonly Registered[], store: Store, log: Log, progress: Progress) {
    this.#app = app
    this.#log = log
    this.#progress = progress
    this.#consumers = consumers
    this.#append = shareCalls(
      (records: NewRecord[]) => log.append(records),
      limits.requestBytes,
      ({ value }) => value.length,
    )

    const consumerIds = consumers.map(({ id }) => id)
    this.#entriesOf = shareCalls(async (identities: string[]) => {
      const found = new Map(identities.map((identity) => [identity, [] as Entry[]]))
      const entries = await store.transaction((sql) => findEntries(sql, consumerIds, [...found.keys()]))
      for (const entry of entries) found.get(entry.identity)?.push(entry)
      return identities.map((identity) => found.get(identity) ?? [])
    }, limits.requestEvents)
  }

  async publish(
    events: Iterable<CloudEvent | string>,
    { attributes, trace, check, ...options }: PublishOptions,
  ): Promise<EventResult[]> {
    const accepted = await acceptEvents(this.#app, events, {
      log: this.#log.kind,
      attributes,
      trace: trace && traceOf(trace),
    })
    await check?.(accepted)
    const positions = await this.append(accepted)
    const entries = options.waitMs ? await this.#awaitEntries(accepted, positions, options) : []
    return accepted.map(({ source, id, stream, fingerprint }, index) => {
      const answers = answersOf(this.#consumers, stream, entries[index] ?? [], fingerprint)
      return answers ? { source, id, ...outcomeOf(answers) } : { source, id, status: 'queued' }
    })
  }

  async outcome({ source, id }: EventIdentity): Promise<EventResult | undefined> {
    const identity = identityHash({ source, id })
    // Positions first: an event that is settled in between is then still found in the log.
    const unreadFrom = await this.#progress.slowest()
    const [entries = []] = await this.#entriesOf([identity])
    // An inbox does not say which stream an event came by, so every stream that lacks an answer is searched.
    const read = new Set(this.#consumers.flatMap(({ streams }) => streams))
    const open = [...read].filter((stream) => !answersOf(this.#consumers, stream, entries))
    const unread = await this.#log.holds(identity, open, unreadFrom).catch((error: unknown) => {
      // What the inbox knows is still worth telling while the log cannot be searched.
      if (entries.length === 0) throw error
    })
    if (unread) return { source, id, status: 'queued' }
    if (entries.length > 0) return { source, id, ...outcomeOf(entries) }
    if (unread === false) return undefined
    throw new EvenkeelError(
      'overloaded',
      'No consumer has read this event, and they are too far behind to search what is unread. Ask again later.',
    )
  }

  async settled(events: readonly EventIdentity[]): Promise<boolean[]> {
    return (await this.#entriesOf(events.map(identityHash))).map((entries) =>
      entries.some(({ fingerprint }) => fingerprint),
    )
  }

  /** Waits until the events are read and none is throttled, and returns their entries as they are then. */
  async #awaitEntries(
    events: readonly Accepted[],
    positions: Position[],
    options: WaitOptions,
  ): Promise<Entry[][]> {
    const identities = events.map(({ identity }) => identity)
    const throttled = (entries: Entry[] = []) => entries.some(({ status }) => status === 'queued')
    const deadline = performance.now() + (options.waitMs ?? 0)
    let inTime = await this.#progress.until(passing(positions), options)
    for (;;) {
      // The events are durable by now, so a failure to look them up must not read as a failure to store them.
      const entries = await this.#entriesOf(identities).catch(() => [])
      // Looking up only the last one keeps a large request's wait cheap.
      const last = identities[entries.findLastIndex(throttled)]
      if (!inTime || !last) return entries
      const rest = { ...options, waitMs: deadline - performance.now() }
      inTime = await this.#progress.until(async () => !throttled((await this.#entriesOf([last]))[0]), rest)
    }
  }

  /** For records that have been accepted. */
  async append(records: readonly NewRecord[]): Promise<Position[]> {
    const bytes = records.reduce((sum, { value }) => sum + value.length, 0)
    if (this.#pendingBytes + bytes > MOST_PENDING_BYTES) {
      throw new EvenkeelError(
        'overloaded',
        '128 MiB of events are waiting for the log. Nothing was stored; send again shortly.',
      )
    }
    this.#pendingBytes += bytes
    try {
      return await this.#append(records)
    } finally {
      this.#pendingBytes -= bytes
    }
  }
}
