import type pg from 'pg'
import { arrayLiteral } from './arrays.js'
import { isOutage } from './outage.js'
import { misuse } from './sql.js'

/** How long a rollback waits for a running statement before the connection is dropped instead. */
const ROLLBACK_PATIENCE_MS = 1000

/** One transaction's use of a pooled connection. Statements run one at a time, in the order asked. */
export class Session {
  /** Rejects when the connection is lost, whatever the transaction is waiting for then. */
  readonly lost: Promise<never>
  readonly #client: pg.PoolClient
  readonly #readOnly: boolean
  readonly #watchdog: NodeJS.Timeout | undefined
  #rejectLost: (error: Error) => void = () => {}
  #queue: Promise<unknown> = Promise.resolve()
  #state: 'open' | 'committing' | 'aborted' = 'open'
  #released = false
  #outage: Error | undefined
  /** Why no statement may run, once that is so. */
  #ended = 'This transaction has ended. Await every statement before returning.'

  /** The connection counts as lost after `silenceMs` without a statement or an answer. 0 is never. */
  constructor(client: pg.PoolClient, { readOnly, silenceMs }: { readOnly: boolean; silenceMs: number }) {
    this.#client = client
    this.#readOnly = readOnly
    this.lost = new Promise((_, reject) => {
      this.#rejectLost = reject
    })
    this.lost.catch(() => {})
    client.on('error', this.#lose)
    if (silenceMs > 0) {
      this.#watchdog = setTimeout(() => this.#lose(new Error(`silent for ${silenceMs / 1000} s`)), silenceMs)
    }
  }

  get open(): boolean {
    return this.#state === 'open'
  }

  /** What went wrong with this very connection or its server, if anything did. */
  get outage(): Error | undefined {
    return this.#outage
  }

  /** Runs one statement or, as a `script`, any number without values. Resolves with the last one's result. */
  async query(statement: pg.QueryConfig, script = false): Promise<pg.QueryResult> {
    if (!this.open) throw misuse(this.#ended)
    return this.#enqueue(async () => {
      if (this.#state === 'aborted') throw misuse(this.#ended)
      const result = await this.#run(statement, script)
      if (this.#client.getTransactionStatus() !== 'I') return result
      this.#state = 'aborted'
      this.#ended = 'A statement ended the transaction, which only the engine may do.'
      throw misuse(this.#ended)
    })
  }

  async commit(): Promise<void> {
    if (!this.open) throw misuse(this.#ended)
    this.#state = 'committing'
    // PostgreSQL answers COMMIT with ROLLBACK, and no error, after a failed statement.
    const { command } = await this.#enqueue(() => this.#run({ text: 'commit' }, true))
    if (command !== 'COMMIT')
      throw misuse('A statement failed and its error was caught, so nothing was committed.')
    this.#release(false)
  }

  /** Returns whether the server confirmed it. If not, the connection has been dropped. */
  async rollBack(): Promise<boolean> {
    this.#state = 'aborted'
    const impatience = setTimeout(() => this.#release(true), ROLLBACK_PATIENCE_MS)
    await this.#queue
    clearTimeout(impatience)
    try {
      await this.#run({ text: 'rollback' }, true)
      this.#release(false)
      return true
    } catch (error) {
      this.#lose(error as Error)
      return false
    }
  }

  #enqueue<T>(step: () => Promise<T>): Promise<T> {
    // A rollback to a savepoint would otherwise turn a full disk into some event's failure.
    const result = this.#queue.then(() => (this.#outage ? Promise.reject(this.#outage) : step()))
    this.#queue = result.catch(() => {})
    return result
  }

  async #run(statement: pg.QueryConfig, script: boolean): Promise<pg.QueryResult> {
    if (this.#released) throw this.#outage ?? misuse(this.#ended)
    // The extended protocol takes one statement, so nothing can ride behind a semicolon.
    const query = script
      ? statement
      : { ...statement, values: statement.values?.map(arrayLiteral), queryMode: 'extended' }
    this.#watchdog?.refresh()
    try {
      const result: pg.QueryResult | pg.QueryResult[] = await this.#client.query(query)
      return Array.isArray(result) ? (result.at(-1) as pg.QueryResult) : result
    } catch (error) {
      if (isOutage(error, this.#readOnly)) this.#outage ??= error as Error
      throw error
    } finally {
      if (!this.#released) this.#watchdog?.refresh()
    }
  }

  readonly #lose = (error: Error): void => {
    if (this.#released) return
    this.#outage ??= error
    this.#release(true)
    this.#rejectLost(error)
  }

  #release(discard: boolean): void {
    if (this.#released) return
    this.#released = true
    clearTimeout(this.#watchdog)
    this.#client.off('error', this.#lose)
    this.#client.release(discard)
  }
}
