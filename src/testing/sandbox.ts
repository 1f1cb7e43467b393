// The engine's own batches on a throwaway embedded store, with no loop or timer between them, so that a run can be repeated.

import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { type App, withEffects } from '../engine/app.js'
import { settleBatch } from '../engine/consumer/batch.js'
import { createPositions } from '../engine/consumer/positions.js'
import { type Registered, register } from '../engine/consumer/registration.js'
import { fromLog, fromQueues } from '../engine/consumer/work.js'
import type { Database, Sql } from '../engine/database/database.js'
import { openEmbedded } from '../engine/database/embedded/embedded.js'
import { migrateEngine, Store, setUp } from '../engine/database/store.js'
import { wantEffects } from '../engine/effects/outbox.js'
import { EvenkeelError } from '../engine/errors.js'
import { groupBy } from '../engine/group-by.js'
import type { Bookmark, NewRecord, Slice } from '../engine/log/log.js'
import { defaultLogger } from '../engine/logger.js'

const TURNS_AT_ONCE = 1000
const CRASH = new EvenkeelError('database-unavailable', 'The tester crashed this batch.')

const EMPTY_STORE = `
  do $$ declare found record; begin
    for found in select nspname from pg_namespace where nspname !~ '^(pg_.*|information_schema|evenkeel)$' loop
      execute format('drop schema %I cascade', found.nspname);
    end loop;
    for found in select tablename from pg_tables where schemaname = 'evenkeel' and tablename <> 'migrations' loop
      execute format('delete from evenkeel.%I', found.tablename);
    end loop;
  end $$;
  delete from evenkeel.migrations where schema <> 'evenkeel';
  create schema public`

export class Sandbox {
  readonly app: App
  readonly store: Store
  consumers: Registered[] = []
  readonly #database: Database
  readonly #directory: string
  readonly #setup: string
  /** Every consumer gets every batch, so they share a position in each stream. */
  #bookmarks = new Map<string, Bookmark>()
  #crashing = false

  static async open(app: App, setup: string): Promise<Sandbox> {
    const directory = mkdtempSync(join(tmpdir(), 'evenkeel-tester-'))
    const sandbox = new Sandbox(app, setup, directory, await openEmbedded(directory, defaultLogger()))
    try {
      await setUp(sandbox.#database, (sql) => migrateEngine(sql, true))
      return sandbox
    } catch (error) {
      await sandbox.close()
      throw error
    }
  }

  private constructor(app: App, setup: string, directory: string, database: Database) {
    // No effect is ever delivered, and none may be left out for want of a process that could.
    this.app = withEffects(app, Object.fromEntries([...app.effects.keys()].map((name) => [name, () => {}])))
    this.#setup = setup
    this.#directory = directory
    this.#database = database
    const transaction: Database['transaction'] = (work, options) =>
      database.transaction(async (sql, opened) => {
        const result = await work(sql, opened)
        if (this.#crashing) throw CRASH
        return result
      }, options)
    this.store = new Store({ ...database, transaction }, () => {})
  }

  /** Empties the store, runs the migrations, and stops the engine's clock at this time. */
  reset(nowMicros: number): Promise<void> {
    const start = {
      topicId: '',
      partition: 0,
      offset: 0,
      firstOffset: 0,
      leaderEpoch: -1,
      ingestedMicros: nowMicros,
    }
    this.#bookmarks = new Map(this.app.streams.map(({ name }) => [name, { ...start, stream: name }]))
    return setUp(this.#database, async (sql) => {
      await sql.query(`${EMPTY_STORE};
        create or replace function evenkeel.now_micros() returns bigint language sql stable return ${nowMicros}`)
      await sql.query(this.#setup)
      await wantEffects(sql, this.app)
      this.consumers = []
      for (const consumer of this.app.consumers) await this.#register(sql, consumer)
    })
  }

  /** Gives each consumer the records of its streams, as one batch. With `crashes`, a first try is rolled back. */
  async deliver(records: readonly NewRecord[], crashes: boolean): Promise<void> {
    const slices = [...groupBy(records, ({ stream }) => stream)].map(([stream, own]): Slice => {
      const from = this.#bookmarks.get(stream) as Bookmark
      const to = { ...from, offset: from.offset + own.length }
      this.#bookmarks.set(stream, to)
      return { from, to, records: own.map(({ value }) => ({ value, ingestedMicros: from.ingestedMicros })) }
    })
    for (const registered of this.consumers) {
      const own = slices.filter(({ from }) => registered.streams.includes(from.stream))
      if (own.length === 0) continue
      if (crashes) await this.#crash(registered, own)
      await this.#settle(registered, own)
    }
  }

  async close(): Promise<void> {
    await this.#database.close()
    rmSync(this.#directory, { recursive: true, force: true })
  }

  async #register(sql: Sql, consumer: App['consumers'][number]): Promise<void> {
    const { registered } = await register(sql, this.app, consumer, { upgrade: true, replayOnly: false })
    // The next consumer's migrations must not find this one's tables.
    await sql`reset search_path`
    await createPositions(sql, registered.id, [...this.#bookmarks.values()])
    this.consumers.push(registered)
  }

  async #crash(registered: Registered, slices: Slice[]): Promise<void> {
    this.#crashing = true
    try {
      await this.#settle(registered, slices)
    } catch (error) {
      if (error !== CRASH) throw error
    } finally {
      this.#crashing = false
    }
  }

  /** Also gives a turn to whatever the batch left throttled. */
  async #settle(registered: Registered, slices: Slice[]): Promise<void> {
    const { queues } = await settleBatch(this.store, registered, await fromLog(registered, slices), {})
    if (!queues.some(({ reason }) => reason === 'throttled')) return
    for (let limit = TURNS_AT_ONCE; ; ) {
      const work = fromQueues(registered, 'throttled', limit)
      const { turns, trial } = await settleBatch(this.store, registered, work, { atMost: limit })
      if (turns === 0) return
      if (trial.undecided) limit = Math.ceil(trial.undecided.events / 2)
    }
  }
}
