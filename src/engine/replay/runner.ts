import { hash } from 'node:crypto'
import { Bell } from '../bell.js'
import type { Registered } from '../consumer/registration.js'
import type { Sql } from '../database/database.js'
import { sqlStateOf } from '../database/outage.js'
import { isFatal, isPassing, type Store } from '../database/store.js'
import { holdLease, type Lease } from '../log/lease.js'
import type { Logger } from '../logger.js'
import { describeError } from '../parking/queue.js'
import { pauseMs } from '../parking/retry-policy.js'
import { keepGoing, type Round } from '../worker/loop.js'
import { noteError, RUNNERS, readReplays, type Stored, Superseded } from './records.js'
import { runReplay } from './run.js'

const LOCK_NOT_AVAILABLE = '55P03'
const ADOPT_EVERY_MS = 2000
/** A promotion holds others up while it waits for a lock, so it must not come again too soon. */
const AGAIN = { firstPauseMs: 500, longestPauseMs: 15_000 }

/** The right to run a replay. */
export interface Turn {
  id: number
  turn: number
  registered: Registered
}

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

  /** Comes before any `claim`, so that the replay is never seen without a live runner. */
  async attend(): Promise<void> {
    this.#lease ??= holdLease(this.#store, { consumer: RUNNERS, leaseMs: this.#setting.leaseMs })
    await this.#lease.catch((error: unknown) => {
      this.#lease = undefined
      throw error
    })
  }

  /** Takes a replay from whoever runs it. Once that is committed, pass the turn to `run`. */
  async claim(sql: Sql, registered: Registered, id: number): Promise<Turn> {
    const [{ turn }] = (await sql`
      update evenkeel.replays
      set state = 'running', turn = turn + 1, runner = ${this.#store.id}, code = ${this.#codeOf(registered)},
          error = null, per_second = null, seconds_left = null
      where id = ${id} returning turn`) as [{ turn: number }]
    return { id, turn, registered }
  }

  run(turn: Turn): void {
    let attempts = 0
    const over = new AbortController()
    const stop = AbortSignal.any([over.signal, this.#stopping.signal])
    this.#loop(stop, async () => {
      if (await this.#attempt(turn, stop)) over.abort()
      return stop.aborted ? 0 : pauseMs(++attempts, AGAIN)
    })
  }

  /** From now on, takes up the replays whose process is gone, if they were run by code like this. */
  adoptInterrupted(): void {
    const { consumers } = this.#setting
    const orphans = (sql: Sql) => sql<{ id: number; consumerId: number }>`
      select id, consumer_id as "consumerId" from evenkeel.replays
      where state = 'running' and code = any(${consumers.map((one) => this.#codeOf(one))}::text[]) and runner <> ${this.#store.id}
        and runner not in (select member from evenkeel.members where consumer = ${RUNNERS} and expires_at >= now())
      for update skip locked`
    this.#loop(this.#stopping.signal, async () => {
      if ((await this.#store.transaction(orphans)).length === 0) return ADOPT_EVERY_MS
      await this.attend()
      const turns = await this.#store.transaction(async (sql) => {
        const claimed = []
        for (const { id, consumerId } of await orphans(sql))
          claimed.push(
            await this.claim(sql, consumers.find((one) => one.id === consumerId) as Registered, id),
          )
        return claimed
      })
      for (const turn of turns) this.run(turn)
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

  #loop(stop: AbortSignal, round: Round): void {
    const bell = new Bell()
    const loop = keepGoing(round, { job: 'replay', bell, logger: this.#setting.logger, stop }).finally(() =>
      this.#loops.delete(loop),
    )
    this.#loops.set(loop, bell)
  }

  /** Returns whether the turn is over. It begins from what is stored, since a commit may have been cut off. */
  async #attempt({ id, turn, registered }: Turn, stop: AbortSignal): Promise<boolean> {
    const store = this.#store
    const [replay] = await store.transaction((sql) => readReplays(sql, [registered.id], { id }))
    if (replay?.turn !== turn || !['running', 'interrupted'].includes(replay.state)) return true
    try {
      await runReplay(store, registered, replay, stop)
      return true
    } catch (error) {
      if (stop.aborted || isFatal(error)) return true
      if (error instanceof Superseded) return false
      return this.#report(replay, error)
    } finally {
      store.hints.send('advanced')
      store.hints.send('effects')
    }
  }

  async #report(replay: Stored, cause: unknown): Promise<boolean> {
    const failed = !isPassing(cause)
    const locked = replay.goal === 'promote' && sqlStateOf(cause) === LOCK_NOT_AVAILABLE
    const error = locked
      ? "It waits for a long query or transaction on the consumer's tables or views to end."
      : describeError(cause)
    await this.#store.transaction((sql) => noteError(sql, replay, error, failed))
    const fields = { consumer: replay.consumer, replay: replay.name, error }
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
