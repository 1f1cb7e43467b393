import type { Sql } from '../database/database.js'
import { misuse, sqlOf } from '../database/sql.js'

/** A transaction, lent for one call of a handler. */
export class Loan {
  readonly sql: Sql
  /** The error of the last statement, if that failed. */
  lastError: unknown
  #state: 'open' | 'ended' | 'abandoned' = 'open'
  #underWay = 0
  #last: Promise<unknown> | undefined

  constructor({ client }: Sql) {
    this.sql = sqlOf((statement) => {
      if (this.#state !== 'open') {
        return Promise.reject(
          misuse('This call of the handler has ended. Await every statement before returning.'),
        )
      }
      this.#underWay++
      const result = client.query(statement)
      this.#last = result.then(
        () => this.#finished(undefined),
        (error: unknown) => this.#finished(error),
      )
      // Code that nobody awaits has nobody to catch its error, which would end the process. It is left waiting.
      return this.#last.then(() => (this.#state === 'abandoned' ? new Promise<never>(() => {}) : result))
    })
  }

  /** For a handler that has returned. Throws unless its writes are all made. */
  checkFinished(): void {
    if (this.#underWay > 0)
      throw misuse('The handler returned while a statement was under way. Await every one.')
    if (this.lastError) {
      const { message } = this.lastError as Error
      throw misuse(`The handler went on after a statement had aborted its transaction: ${message}`)
    }
  }

  /** Refuses any further statement. Resolves once none is under way. */
  end(): Promise<unknown> | undefined {
    if (this.#state === 'open') this.#state = this.#underWay > 0 ? 'abandoned' : 'ended'
    return this.#underWay > 0 ? this.#last : undefined
  }

  #finished(error: unknown): void {
    this.#underWay--
    this.lastError = error
  }
}
