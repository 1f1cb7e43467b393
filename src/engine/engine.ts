import type { Writable } from 'node:stream'
import { AccessKeys } from './access/access-keys.js'
import { Owners } from './access/owners.js'
import { watchConditions } from './alerts/conditions.js'
import type { App } from './app.js'
import { type Audit, audit } from './audit.js'
import { type BackupOptions, writeBackup } from './backup/back-up.js'
import type { Call } from './call.js'
import type { Consumer } from './consumer/consumer.js'
import { type FollowedBatch, findMark, follow, type Mark } from './consumer/following.js'
import { type JournalBatch, readJournal } from './consumer/journal.js'
import { findConsumer } from './consumer/registration.js'
import {
  listSetAside,
  SET_ASIDE_KINDS,
  type SetAsideKind,
  type SetAsidePage,
  type SetAsideRecord,
} from './consumer/set-aside.js'
import type { Database, Sql } from './database/database.js'
import { Store } from './database/store.js'
import { startDispatcher } from './effects/dispatcher.js'
import { Effects } from './effects/effects.js'
import { type Produced, type ProducedEvent, type ProducerClient, produce } from './effects/producer.js'
import { EvenkeelError } from './errors.js'
import type { CloudEvent } from './event/cloud-event.js'
import type { EventIdentity } from './event/envelope.js'
import { Finder } from './find/finder.js'
import { caughtUp } from './intake/catching-up.js'
import { Intake, type PublishOptions } from './intake/intake.js'
import { Progress, type WaitOptions } from './intake/progress.js'
import type { EventResult } from './intake/result.js'
import { onlyReplays } from './log/closed-log.js'
import type { Log } from './log/log.js'
import type { OpenLog } from './log/setting.js'
import { Losses } from './losses/losses.js'
import { checkChoice } from './options.js'
import { Parking } from './parking/parking.js'
import { Replays } from './replay/replays.js'
import { Runner, type RunnerSetting } from './replay/runner.js'
import { type Reading, takeReadings } from './signals/readings.js'
import { readStatus, type Status } from './status.js'
import { startWorker, type Worker } from './worker/worker.js'

export interface EngineParts extends RunnerSetting {
  app: App
  database: Database
  openLog: OpenLog
  migrated: readonly string[]
  otherConsumers: readonly string[]
}

/** An app running on a store. Get one from `startEngine`. */
export class Engine {
  readonly app: App
  /** The migrations that starting this engine ran. */
  readonly migrated: readonly string[]
  /** The store's consumers that are not this app's. The engine neither runs nor reports on them. */
  readonly otherConsumers: readonly string[]
  /** Resolves if the engine cannot go on: its disk failed, a newer release migrated the store, or its log was moved. */
  readonly halted: Promise<EvenkeelError>
  /** The parked keys, and the operator's decisions about them. */
  readonly parked: Parking
  /** What happened to an event or a key. */
  readonly find: Finder
  /** What Kafka lost before the consumers had read it. */
  readonly losses: Losses
  /** The effects that have not been delivered. */
  readonly effects: Effects
  /** Rebuilding a consumer's tables from its journal. */
  readonly replays: Replays
  /** The keys that let callers in over HTTP, beside the admin. */
  readonly accessKeys: AccessKeys
  /** Whose each key of a stream is. */
  readonly owners: Owners

  readonly #parts: EngineParts
  readonly #store: Store
  readonly #log: Log
  readonly #progress: Progress
  readonly #intake: Intake
  readonly #runner: Runner
  readonly #workers: Worker[] = []
  readonly #calls = new Set<Promise<unknown>>()
  #consuming: Promise<void> | undefined
  #workersStopped: Promise<unknown> | undefined
  #stopping: Promise<void> | undefined

  constructor(parts: EngineParts) {
    const { app, database, consumers, logger } = parts
    let halt: (error: EvenkeelError) => void
    this.halted = new Promise((resolve) => {
      halt = resolve
    })
    void this.halted.then(({ message }) => {
      logger.error({ error: message }, 'The engine has halted')
      // Or it would keep its partitions from the processes that can go on.
      return this.#stopWorkers()
    })

    this.app = app
    this.migrated = parts.migrated
    this.otherConsumers = parts.otherConsumers
    this.#parts = parts
    this.#store = new Store(database, (error) => halt(error))
    this.#log = parts.openLog(this.#store)
    this.#progress = new Progress(this.#store, consumers)
    this.#intake = new Intake(app, consumers, this.#store, this.#log, this.#progress)
    this.#runner = new Runner(this.#store, parts)
    this.#workers.push(this.#runner)
    const call: Call = (work) => this.#call(work)
    this.parked = new Parking(this.#store, consumers, this.#progress, call)
    this.find = new Finder(this.#store, consumers, call)
    this.losses = new Losses(this.#store, consumers, call)
    this.effects = new Effects(this.#store, call)
    this.accessKeys = new AccessKeys(this.#store, call)
    this.owners = new Owners(this.#store, call)
    this.replays = new Replays({
      store: this.#store,
      consumers,
      runner: this.#runner,
      progress: this.#progress,
      call,
    })
  }

  /** Starts the consumers and the dispatcher in this process, unless they run already, and takes up interrupted replays. */
  consume(): Promise<void> {
    this.#consuming ??= this.#call(async () => {
      this.#runner.adoptInterrupted()
      if (this.#parts.replayOnly) return
      const around = { store: this.#store, log: this.#log, logger: this.#parts.logger }
      for (const registered of this.#parts.consumers)
        this.#workers.push(await startWorker(around, registered))
      this.#workers.push(
        startDispatcher(around, this.app, this.#parts.consumers, (record) => this.#intake.append([record])),
      )
      if (this.#parts.consumers.length > 0) this.#workers.push(watchConditions(around, this.#parts.consumers))
    })
    return this.#consuming
  }

  /**
   * Checks all of the events, stores them durably, and returns a result for each: `queued`, or with
   * `waitMs` its outcome if it is settled by then. Publishing an event again is always safe.
   */
  publish(events: Iterable<CloudEvent | string>, options: PublishOptions = {}): Promise<EventResult[]> {
    return this.#call(() => this.#intake.publish(events, options))
  }

  /**
   * Publishes the events if, and only if, your transaction on `client` commits. On a `version` stream
   * each gets its key's next version, and that key's other producers wait until the transaction ends.
   */
  publishWithin(client: ProducerClient, events: Iterable<ProducedEvent>): Promise<Produced[]> {
    return this.#call(() =>
      this.#parts.replayOnly ? Promise.reject(onlyReplays()) : produce(this.app, client, events),
    )
  }

  /** What has become of an event, or undefined if it was never stored. */
  outcome(event: EventIdentity): Promise<EventResult | undefined> {
    return this.#call(() => this.#intake.outcome(event))
  }

  /** For each identity, whether a consumer has taken it in, whatever came of it. One lookup serves them all. */
  settled(events: readonly EventIdentity[]): Promise<boolean[]> {
    return this.#call(() => this.#intake.settled(events))
  }

  /** Waits until all that was acknowledged before this call has left the lag, and says whether it has. */
  catchUp({ waitMs = 30_000, signal }: WaitOptions = {}): Promise<boolean> {
    return this.#call(async () => {
      const condition = await caughtUp(this.#store, this.#log, this.app, this.#parts.consumers)
      return this.#progress.until(condition, { waitMs, signal })
    })
  }

  /** Runs read-only queries in which a consumer's tables have their plain names. */
  read<T>(consumer: Consumer, query: (sql: Sql) => Promise<T>): Promise<T> {
    return this.#call(() =>
      this.#store.transaction(query, {
        scope: findConsumer(this.#parts.consumers, consumer),
        readOnly: true,
      }),
    )
  }

  /** A page of what a consumer's handler was given, in the order applied; with `key`, for that key only. */
  journal(
    consumer: Consumer,
    page: { after?: number; limit?: number; key?: string } = {},
  ): Promise<JournalBatch[]> {
    const { after = 0, limit = 20, key } = page
    return this.#call(() =>
      this.#store.transaction((sql) => readJournal(sql, this.#idOf(consumer), { after, limit, key })),
    )
  }

  /** The end of a consumer's journal. */
  mark(consumer: Consumer): Promise<Mark>
  /** The mark that has this id. Undefined if it is of another store, or from before a promotion, or was lost in a restore. */
  mark(consumer: Consumer, id: string | undefined): Promise<Mark | undefined>
  mark(consumer: Consumer, id?: string): Promise<Mark | undefined> {
    return this.#call(() => this.#store.transaction((sql) => findMark(sql, this.#idOf(consumer), id)))
  }

  /**
   * The next batches after a mark, whichever process applied them. With `waitMs` it waits for some.
   * Undefined if the mark holds no more, since any row may then have changed without an event.
   */
  follow(consumer: Consumer, after: Mark, wait: WaitOptions = {}): Promise<FollowedBatch[] | undefined> {
    return this.#call(() => follow(this.#store, this.#progress, this.#idOf(consumer), after, wait))
  }

  /** A page of the records of one kind that are kept and not applied, oldest first unless `newest` is set. */
  setAside(kind: SetAsideKind, { limit = 100, ...page }: SetAsidePage = {}): Promise<SetAsideRecord[]> {
    const ids = this.#parts.consumers.map(({ id }) => id)
    return this.#call(async () => {
      checkChoice('kind', kind, SET_ASIDE_KINDS)
      return this.#store.transaction((sql) => listSetAside(sql, ids, { kind }, { ...page, limit }))
    })
  }

  /** Each consumer's counters, lag and delays. */
  readings(): Promise<Reading[]> {
    return this.#call(() => takeReadings(this.#store, this.#log, this.#parts.consumers))
  }

  status(): Promise<Status> {
    return this.#call(() => readStatus(this.#store, this.#log, this.app, this.#parts.consumers))
  }

  /** Accounts for every record that the consumers have read, and runs their own checks. It reads all that is stored. */
  audit(): Promise<Audit> {
    return this.#call(() => audit(this.#store, this.#parts.consumers))
  }

  /** Writes all that the store holds at one moment, and ends `output`. An embedded store does nothing else meanwhile. */
  backUp(output: Writable, options: BackupOptions = {}): Promise<void> {
    return this.#call(() => writeBackup(this.#parts.database, output, options))
  }

  /** Resolves if the store and the log can be used now, and rejects with the reason if not. */
  ping(): Promise<void> {
    return this.#call(async () => {
      await this.#store.transaction(async () => {})
      await this.#log.ping()
    })
  }

  /** Ends all waits, finishes the calls and batches under way, and closes the store. */
  stop(): Promise<void> {
    this.#stopping ??= (async () => {
      await this.#progress.close()
      await Promise.allSettled(this.#calls)
      await this.#stopWorkers()
      await this.#log.close()
      await this.#parts.database.close()
    })()
    return this.#stopping
  }

  #idOf(consumer: Consumer): number {
    return findConsumer(this.#parts.consumers, consumer).id
  }

  #stopWorkers(): Promise<unknown> {
    const stopAll = () => Promise.all(this.#workers.map((worker) => worker.stop()))
    this.#workersStopped ??= Promise.resolve(this.#consuming).then(stopAll, stopAll)
    return this.#workersStopped
  }

  async #call<T>(work: () => Promise<T>): Promise<T> {
    if (this.#stopping) throw new EvenkeelError('engine-stopped', 'The engine has been stopped.')
    const call = work()
    this.#calls.add(call)
    try {
      return await call
    } finally {
      this.#calls.delete(call)
    }
  }
}
