import type pg from 'pg'
import { EvenkeelError } from '../errors.js'
import { arrayLiteral } from './arrays.js'
import type { Sql } from './database.js'

/** A handler that committed by itself would commit the inbox without the rest of its batch. */
const CONTROLS_TRANSACTION =
  /^(?:\s|;|--.*\n|\/\*(?:[^*]|\*(?!\/))*\*\/)*(?:begin|start|commit|end|abort|prepare\s+transaction|rollback(?!\s+(?:work\s+|transaction\s+)?to\b))\b/i

/** How long a rollback waits for a running statement before the connection is dropped instead. */
const ROLLBACK_PATIENCE_MS = 1000

/** One transaction's use of a pooled connection. Statements run one at a time, in the order asked. */
export class Session {
  readonly sql: Sql
  readonly #client: pg.PoolClient
  readonly #silenceMs: number
  #queue: Promise<unknown> = Promise.resolve()
  #state: 'open' | 'committing' | 'aborted' = 'open'
  #released = false
  #lostBy: Error | undefined

  /** A statement that gets no answer for `silenceMs` loses the connection. 0 waits for ever. */
  constructor(client: pg.PoolClient, silenceMs: number) {
    this.#client = client
    this.#silenceMs = silenceMs
    client.on('error', this.#lose)

    const query = async <Row>(text: string, values?: unknown[]): Promise<Row[]> => {
      if (this.#state !== 'open') throw ended()
      if (CONTROLS_TRANSACTION.test(text))
        throw misused('The engine begins and ends this transaction. Use a savepoint instead.')
      const result = await this.send(text, values, () => this.#state !== 'aborted')
      return result.rows as Row[]
    }
    const tag = <Row>(strings: TemplateStringsArray, ...values: unknown[]): Promise<Row[]> => {
      if (!Array.isArray(strings))
        throw misused('sql is a template tag. For SQL in a string, use sql.query(text, values).')
      return query(
        strings.reduce((text, part, index) => `${text}$${index}${part}`),
        values,
      )
    }
    this.sql = Object.assign(tag, { query })
  }

  get open(): boolean {
    return this.#state === 'open'
  }

  /** Why the connection is gone, if it is. */
  get lostBy(): Error | undefined {
    return this.#lostBy
  }

  send(text: string, values?: unknown[], stillWanted = () => true): Promise<pg.QueryResult> {
    const result = this.#queue.then(() => {
      if (this.#released || !stillWanted()) throw this.#lostBy ?? ended()
      return this.#run(text, values)
    })
    this.#queue = result.catch(() => {})
    return result
  }

  async commit(): Promise<void> {
    this.#state = 'committing'
    // PostgreSQL answers COMMIT with ROLLBACK, and no error, after a failed statement.
    const { command } = await this.send('commit')
    if (command !== 'COMMIT')
      throw misused('A statement failed and its error was caught, so nothing was committed.')
    this.#release(false)
  }

  /** Returns whether the server confirmed it. If not, the connection has been dropped. */
  async rollBack(): Promise<boolean> {
    this.#state = 'aborted'
    const impatience = setTimeout(() => this.#release(true), ROLLBACK_PATIENCE_MS)
    await this.#queue
    clearTimeout(impatience)
    if (this.#released) return false
    await this.send('rollback').then(() => this.#release(false), this.#lose)
    return !this.#lostBy
  }

  async #run(text: string, values: unknown[] | undefined): Promise<pg.QueryResult> {
    const silent = () => this.#lose(new Error(`no answer for ${this.#silenceMs / 1000} s`))
    const watchdog = this.#silenceMs > 0 ? setTimeout(silent, this.#silenceMs) : undefined
    try {
      const result: pg.QueryResult | pg.QueryResult[] = await this.#client.query(
        text,
        values?.map(arrayLiteral),
      )
      return Array.isArray(result) ? (result.at(-1) as pg.QueryResult) : result
    } finally {
      clearTimeout(watchdog)
    }
  }

  readonly #lose = (error: Error): void => {
    if (this.#released) return
    this.#lostBy = error
    this.#release(true)
  }

  #release(discard: boolean): void {
    if (this.#released) return
    this.#released = true
    this.#client.release(discard)
    this.#client.off('error', this.#lose)
  }
}

function misused(message: string): EvenkeelError {
  return new EvenkeelError('transaction-misused', message)
}

function ended(): EvenkeelError {
  return misused('This transaction has ended. Await every statement before the handler returns.')
}
