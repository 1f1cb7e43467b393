import { hash, randomUUID } from 'node:crypto'
import { Bell } from '../bell.js'
import type { Registered } from '../consumer/registration.js'
import type { Sql } from '../database/database.js'
import { sqlStateOf } from '../database/outage.js'
import { isFatal, isPassing, type Store } from '../database/store.js'
import { describeError } from '../error-text.js'
import { hasCode } from '../errors.js'
import { holdLease, type Lease } from '../log/lease.js'
import { type Logger, outlineOf } from '../logger.js'
import { pauseMs } from '../retry-policy.js'
import { keepGoing, type Round } from '../worker/loop.js'
import { noteError, RUNNERS, readInterrupted, readReplays, type Stored, Superseded } from './records.js'
import { runReplay } from './run.js'

const LOCK_NOT_AVAILABLE = '55P03'
const ADOPT_EVERY_MS = 2000
/** A promotion holds others up while it waits for a lock, so it must not come again too soon. */
const AGAIN = { firstPauseMs: 500, longestPauseMs: 15_000 }
/** A silent connection or a frozen process times a handler out too, so an event is blamed only after this many tries. */
const TRIES_ON_TIMEOUT = 3

/** The right to run a replay. */
interface Turn {
  id: number
  turn: string
  registered: Registered
  /** Where each attempt began that ended in a handler's timeout. */
  timedOutFrom: number[]
}

/** Takes a replay from whoever runs it. */
export type Claim = (registered: Registered, id: number) => Promise<void>

export interface RunnerSetting {
  consumers: readonly Registered[]
  replayOnly: boolean
  leaseMs: number
  logger: Logger
}

/** Runs the replays that this process was asked for. They stay with it, since another may have other code. */
export class Runner {
  readonly #store: Store
  readonly #setting: RunnerSetting
  readonly #loops = new Map<Promise<void>, Bell>()
  readonly #stopping = new AbortController()
  #lease: Promise<Lease> | undefined

  constructor(store: Store, setting: RunnerSetting) {
    this.#store = store
    this.#setting = setting
  }

  /** Runs `work` in a transaction, and then the replays that it has claimed. */
  async claiming<T>(work: (sql: Sql, claim: Claim) => Promise<T>): Promise<T> {
    // First, so that a replay is never seen without a live runner.
    await this.#attend()
    const turns: Turn[] = []
    const claim = async (sql: Sql, turn: Turn): Promise<void> => {
      turns.push(turn)
      const code = this.#codeOf(turn.registered)
      await sql`
        update evenkeel.replays
        set state = 'running', turn = ${turn.turn}, runner = ${this.#store.id}, code = ${code},
            mixed = mixed or coalesce(code <> ${code}, false) and events > 0, error = null, per_second = null, seconds_left = null
        where id = ${turn.id}`
    }
    try {
      return await this.#store.transaction(
        (sql) =>
          work(sql, (registered, id) => claim(sql, { registered, id, turn: randomUUID(), timedOutFrom: [] })),
        { timeoutMs: 0, scripts: true },
      )
    } finally {
      // Also after an error, since a commit whose answer was lost has still happened. A run first looks whose turn it is.
      for (const turn of turns) this.#run(turn)
    }
  }

  /** From now on, takes up the replays whose process is gone, if they were run by code like this. */
  adoptInterrupted(): void {
    const own = new Map(this.#setting.consumers.map((registered) => [this.#codeOf(registered), registered]))
    this.#loop(this.#stopping.signal, async () => {
      // Whatever its code: holding the lease is also what ends the transactions of a runner that is frozen.
      if ((await this.#store.transaction((sql) => readInterrupted(sql, false))).length === 0)
        return ADOPT_EVERY_MS
      await this.claiming(async (sql, claim) => {
        for (const { id, code } of await readInterrupted(sql, true)) {
          const registered = own.get(code)
          if (registered) await claim(registered, id)
        }
      })
      return ADOPT_EVERY_MS
    })
  }

  /** Finishes the steps under way. Their replays are then interrupted. */
  async stop(): Promise<void> {
    this.#stopping.abort()
    for (const bell of this.#loops.values()) bell.ring()
    while (this.#loops.size > 0) await Promise.all(this.#loops.keys())
    await (await this.#lease)?.release()
  }

  async #attend(): Promise<void> {
    this.#lease ??= holdLease(this.#store, { consumer: RUNNERS, leaseMs: this.#setting.leaseMs })
    await this.#lease.catch((error: unknown) => {
      this.#lease = undefined
      throw error
    })
  }

  #run(turn: Turn): void {
    let attempts = 0
    const over = new AbortController()
    const stop = AbortSignal.any([over.signal, this.#stopping.signal])
    this.#loop(stop, async () => {
      if (await this.#attempt(turn, stop)) over.abort()
      return stop.aborted ? 0 : pauseMs(++attempts, AGAIN)
    })
  }

  #loop(stop: AbortSignal, round: Round): void {
    const bell = new Bell()
    const loop = keepGoing(round, { job: 'replay', bell, logger: this.#setting.logger, stop }).finally(() =>
      this.#loops.delete(loop),
    )
    this.#loops.set(loop, bell)
  }

  /** Returns whether the turn is over. It begins from what is stored, since a commit may have been cut off. */
  async #attempt(given: Turn, stop: AbortSignal): Promise<boolean> {
    const { id, turn, registered, timedOutFrom } = given
    const store = this.#store
    const [replay] = await store.transaction((sql) => readReplays(sql, [registered.id], { id }))
    if (replay?.turn !== turn || !['running', 'interrupted'].includes(replay.state)) return true
    try {
      await runReplay(store, registered, replay, stop)
      return true
    } catch (error) {
      if (stop.aborted || isFatal(error)) return true
      // As by a change of rate, which is no failure to pause after.
      if (error instanceof Superseded) return this.#attempt(given, stop)
      if (!isTimeout(error)) return this.#report(replay, error, !isPassing(error))
      timedOutFrom.push(replay.events)
      const tries = timedOutFrom.filter((events) => events === replay.events).length
      return this.#report(replay, error, tries >= TRIES_ON_TIMEOUT)
    } finally {
      store.hints.send('advanced')
      store.hints.send('effects')
    }
  }

  async #report(replay: Stored, cause: unknown, failed: boolean): Promise<boolean> {
    const locked = replay.goal === 'promote' && sqlStateOf(cause) === LOCK_NOT_AVAILABLE
    const error = locked
      ? "It waits for a long query or transaction on the consumer's tables or views to end."
      : describeError(cause)
    await this.#store.transaction((sql) => noteError(sql, replay, error, failed))
    const fields = { consumer: replay.consumer, replay: replay.name, error: outlineOf(cause) }
    this.#setting.logger.warn(
      fields,
      failed ? 'A replay has failed' : 'A replay is held up, and will try again',
    )
    return failed
  }

  /** As much as can be told of which code this is. Functions that the handler calls are not in it. */
  #codeOf({ id, consumer: { handle, handleBatch, migrations } }: Registered): string {
    return hash(
      'sha256',
      [id, this.#setting.replayOnly, migrations?.length, handle ?? handleBatch].join('\n'),
    )
  }
}

function isTimeout(error: unknown): boolean {
  return hasCode(hasCode(error, 'replay-failed') ? error.cause : error, 'handler-timeout')
}
