import type pg from 'pg'
import { EvenkeelError } from '../errors.js'
import { arrayLiteral } from './arrays.js'
import { isOutage } from './outage.js'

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

  /** Runs one statement or, as a `script`, any number without values. Resolves with the last one's rows. */
  async query<Row>(text: string, values: unknown[] | 'script' = []): Promise<Row[]> {
    if (!this.open) throw ended()
    const { rows } = await this.#enqueue(async () => {
      if (this.#state === 'aborted') throw ended()
      const result = await this.#run(text, values)
      if (this.#client.getTransactionStatus() !== 'I') return result
      this.#state = 'aborted'
      throw new EvenkeelError(
        'transaction-misused',
        'A statement ended the transaction, which only the engine may do.',
      )
    })
    return rows as Row[]
  }

  async commit(): Promise<void> {
    if (!this.open) throw ended()
    this.#state = 'committing'
    // PostgreSQL answers COMMIT with ROLLBACK, and no error, after a failed statement.
    const { command } = await this.#enqueue(() => this.#run('commit', 'script'))
    if (command !== 'COMMIT') {
      throw new EvenkeelError(
        'transaction-misused',
        'A statement failed and its error was caught, so nothing was committed.',
      )
    }
    this.#release(false)
  }

  /** Returns whether the server confirmed it. If not, the connection has been dropped. */
  async rollBack(): Promise<boolean> {
    this.#state = 'aborted'
    const impatience = setTimeout(() => this.#release(true), ROLLBACK_PATIENCE_MS)
    await this.#queue
    clearTimeout(impatience)
    try {
      await this.#run('rollback', 'script')
      this.#release(false)
      return true
    } catch (error) {
      this.#lose(error as Error)
      return false
    }
  }

  #enqueue<T>(step: () => Promise<T>): Promise<T> {
    const result = this.#queue.then(step)
    this.#queue = result.catch(() => {})
    return result
  }

  async #run(text: string, values: unknown[] | 'script'): Promise<pg.QueryResult> {
    if (this.#released) throw this.#outage ?? ended()
    // The extended protocol takes one statement, so nothing can ride behind a semicolon.
    const query =
      values === 'script' ? { text } : { text, values: values.map(arrayLiteral), queryMode: 'extended' }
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

function ended(): EvenkeelError {
  return new EvenkeelError(
    'transaction-misused',
    'This transaction has ended. Await every statement before returning.',
  )
}
