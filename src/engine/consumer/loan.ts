import type { Sql } from '../database/database.js'
import { sqlOf } from '../database/sql.js'
import { EvenkeelError } from '../errors.js'

/**
 * Lends a transaction's `sql` to a handler. `giveBack` throws if a statement is still under way:
 * the handler has returned without awaiting its writes, and its events must not count as applied.
 */
export function lend(sql: Sql): { sql: Sql; giveBack(): void } {
  let underWay = 0
  let abandoned = false

  const lent = sqlOf(<Row>(text: string, values?: unknown[]) => {
    underWay++
    const result = sql.query<Row>(text, values).finally(() => {
      underWay--
    })
    // Code that nobody awaits has nobody to catch its error, which would end the process. It is left waiting.
    const unlessAbandoned = () => (abandoned ? new Promise<never>(() => {}) : result)
    const answer = result.then(unlessAbandoned, unlessAbandoned)
    answer.catch(() => {})
    return answer
  })

  return {
    sql: lent,
    giveBack() {
      abandoned = underWay > 0
      if (!abandoned) return
      throw new EvenkeelError(
        'transaction-misused',
        'The handler returned while a statement was under way. Await every one.',
      )
    },
  }
}
