import type { Call } from '../call.js'
import type { Consumer } from '../consumer/consumer.js'
import { findConsumer, type Registered } from '../consumer/registration.js'
import type { Sql } from '../database/database.js'
import type { Store } from '../database/store.js'
import { EvenkeelError } from '../errors.js'
import type { Progress, WaitOptions } from '../intake/progress.js'
import { checkChoice } from '../options.js'
import type { Signature } from '../signature.js'
import { checkSignature } from '../signature.js'
import { beginReplay, findReplay, type Steering, steer } from './control.js'
import { type Difference, listDifferences } from './differences.js'
import { readReplays, type Stored, toReplay } from './records.js'
import {
  checkRate,
  checkReplayOptions,
  REPLAY_ACTIONS,
  type Replay,
  type ReplayAction,
  type ReplayOptions,
} from './replay.js'
import type { Runner } from './runner.js'

export interface ReplayName {
  consumer: Consumer | string
  name: string
}

export interface ReplayParts {
  store: Store
  consumers: readonly Registered[]
  runner: Runner
  progress: Progress
  call: Call
}

/** The replays of an engine's consumers. It is `engine.replays`. One that is set running here runs in this process. */
export class Replays {
  readonly #parts: ReplayParts

  constructor(parts: ReplayParts) {
    this.#parts = parts
  }

  /** Starts filling new tables from the consumer's journal, or goes on with an unfinished replay of that name. */
  async start(consumer: Consumer | string, options: ReplayOptions): Promise<Replay> {
    checkReplayOptions(options)
    return this.#change(consumer, (sql, registered) => beginReplay(sql, registered, options))
  }

  /** Returns the replay as the action leaves it, or as it was before it was dropped. `promote` needs `by`. */
  async decide(
    action: ReplayAction,
    { consumer, name, ...steering }: ReplayName & Steering,
  ): Promise<Replay> {
    checkChoice('action', action, REPLAY_ACTIONS)
    checkRate(steering.rate)
    if (action === 'promote') checkSignature(steering as Signature)
    return this.#change(consumer, (sql, registered) => steer(sql, registered, name, action, steering))
  }

  /** Promotes the tables that were live before the latest promotion. */
  async rollback(consumer: Consumer | string, steering: Steering & Signature): Promise<Replay> {
    const { id, name } = findConsumer(this.#parts.consumers, consumer)
    const all = await this.#read((sql) => readReplays(sql, [id]))
    const live = all.find(({ state }) => state === 'live')
    const previous = all.find((replay) => replay.previous)
    if (previous) return this.decide('promote', { ...steering, consumer, name: previous.name })
    const why = live ? 'The tables that were live before have been dropped' : 'No replay has been promoted'
    throw new EvenkeelError('wrong-action', `${why}, so consumer ${name} has nothing to roll back to.`)
  }

  /** Oldest first. */
  async list(): Promise<Replay[]> {
    const ids = this.#parts.consumers.map(({ id }) => id)
    return (await this.#read((sql) => readReplays(sql, ids))).map(toReplay)
  }

  /** The replay now or, with `waitMs`, as soon as it is not running. */
  async get(which: ReplayName, wait: WaitOptions = {}): Promise<Replay> {
    const current = () => this.#read((sql) => this.#find(sql, which))
    const replay = await current()
    if (replay.state !== 'running' || !wait.waitMs) return toReplay(replay)
    const ids = this.#parts.consumers.map(({ id }) => id)
    const stopped = async () =>
      (await this.#read((sql) => readReplays(sql, ids, replay)))[0]?.state !== 'running'
    await this.#parts.progress.until(stopped, wait)
    return toReplay(await current())
  }

  /** A page of the rows that differ from live, by the latest comparison. The first 10,000 of each table are kept. */
  differences(
    which: ReplayName,
    { after = 0, limit = 100 }: { after?: number; limit?: number } = {},
  ): Promise<Difference[]> {
    return this.#read(async (sql) =>
      listDifferences(sql, (await this.#find(sql, which)).id, { after, limit }),
    )
  }

  #find(sql: Sql, { consumer, name }: ReplayName): Promise<Stored> {
    return findReplay(sql, findConsumer(this.#parts.consumers, consumer), name)
  }

  #read<T>(query: (sql: Sql) => Promise<T>): Promise<T> {
    return this.#parts.call(() => this.#parts.store.transaction(query, { readOnly: true }))
  }

  /** `change` returns the replay, and whether this process is to run it. */
  #change(
    consumer: Consumer | string,
    change: (sql: Sql, registered: Registered) => Promise<{ replay: Stored; run: boolean }>,
  ): Promise<Replay> {
    const { consumers, runner, call } = this.#parts
    return call(async () => {
      const registered = findConsumer(consumers, consumer)
      return runner.claiming(async (sql, claim) => {
        const { replay, run } = await change(sql, registered)
        if (run) await claim(registered, replay.id)
        const [changed = replay] = await readReplays(sql, [registered.id], replay)
        return toReplay(changed)
      })
    })
  }
}
