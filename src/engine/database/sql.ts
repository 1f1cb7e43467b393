import { EvenkeelError } from '../errors.js'
import type { Sql } from './database.js'

/** A handler that committed by itself would commit the inbox without the rest of its batch. */
const CONTROLS_TRANSACTION =
  /^(?:\s|;|--[^\r\n]*[\r\n]|\/\*(?:[^*]|\*(?!\/))*\*\/)*(?:begin|start|commit|end|abort|prepare\s+transaction|rollback(?!\s+(?:work\s+|transaction\s+)?to\b))\b/i

/** Makes the `sql` tag of a function that runs statements. */
export function sqlOf(run: <Row>(text: string, values?: unknown[]) => Promise<Row[]>): Sql {
  const query = <Row>(text: string, values?: unknown[]): Promise<Row[]> => {
    if (!CONTROLS_TRANSACTION.test(text)) return run(text, values)
    throw new EvenkeelError(
      'transaction-misused',
      'The engine begins and ends this transaction. Use a savepoint instead.',
    )
  }
  const tag = <Row>(strings: TemplateStringsArray, ...values: unknown[]): Promise<Row[]> => {
    if (Array.isArray(strings))
      return query(
        strings.reduce((text, part, index) => `${text}$${index}${part}`),
        values,
      )
    throw new EvenkeelError(
      'transaction-misused',
      'sql is a template tag. For SQL in a string, use sql.query(text, values).',
    )
  }
  return Object.assign(tag, { query })
}
