import type pg from 'pg'
import { EvenkeelError } from '../errors.js'
import type { Sql } from './database.js'

/** A handler that committed by itself would commit the inbox without the rest of its batch. */
const CONTROLS_TRANSACTION =
  /^(?:\s|;|--[^\r\n]*[\r\n]|\/\*(?:[^*]|\*(?!\/))*\*\/)*(?:begin|start|commit|end|abort|prepare\s+transaction|rollback(?!\s+(?:work\s+|transaction\s+)?to\b))\b/i

type RunStatement = (statement: pg.QueryConfig) => Promise<pg.QueryResult>

/** Makes the `sql` tag, and its `client`, of a function that runs statements. */
export function sqlOf(run: RunStatement): Sql {
  const send = (given: string | pg.QueryConfig, values?: unknown[], callback?: unknown) => {
    if (typeof (callback ?? values) === 'function' || 'submit' in Object(given)) {
      throw misuse("This client's query returns a promise. It takes no callback, cursor or stream.")
    }
    const statement =
      typeof given === 'string' ? { text: given, values } : { ...given, values: values ?? given.values }
    if (!CONTROLS_TRANSACTION.test(statement.text)) return run(statement)
    throw misuse('The engine begins and ends this transaction. Use a savepoint instead.')
  }
  const query = <Row>(text: string, values?: unknown[]): Promise<Row[]> => {
    const rows = send(text, values).then((result) => result.rows as Row[])
    // A failed statement fails its transaction even if nobody awaits it, so it need not end the process too.
    rows.catch(() => {})
    return rows
  }
  const tag = <Row>(strings: TemplateStringsArray, ...values: unknown[]): Promise<Row[]> => {
    if (!Array.isArray(strings))
      throw misuse('sql is a template tag. For SQL in a string, use sql.query(text, values).')
    return query(
      strings.reduce((text, part, index) => `${text}$${index}${part}`),
      values,
    )
  }
  // Query builders ask for pg's own type, and use only these two members of it.
  const client = { query: send, release() {} } as unknown as pg.PoolClient
  return Object.assign(tag, { query, client })
}

export function misuse(message: string): EvenkeelError {
  return new EvenkeelError('transaction-misused', message)
}
