import type pg from 'pg'

/** Runs statements in one transaction, and refuses once that has ended. */
export interface Sql {
  /** Runs one statement. Each `${value}` travels as a parameter, never as SQL. */
  <Row = Record<string, unknown>>(strings: TemplateStringsArray, ...values: unknown[]): Promise<Row[]>
  /** Runs one statement that was built elsewhere, with `$1`, `$2`... for its values. */
  query<Row = Record<string, unknown>>(text: string, values?: unknown[]): Promise<Row[]>
  /** The same transaction for a query builder, such as Drizzle or Kysely. It has `query`, as a promise. */
  readonly client: pg.PoolClient
}

export interface TransactionOptions {
  readOnly?: boolean
  /** Lets all its statements see the same moment. Not for a batch, whose locks rely on seeing the latest. */
  snapshot?: boolean
  /** Lets `sql.query` without values run several statements, as a migration does. */
  scripts?: boolean
  /** The longest that one statement, or a pause between two, may take. 0 lifts the limit on statements. */
  timeoutMs?: number
  /** An SQL expression that travels with `begin`, to save a round trip. `work` is given its value. */
  opening?: string
}

/** For an answer that is read in several statements, whose parts must agree. */
export const ONE_MOMENT: TransactionOptions = { readOnly: true, snapshot: true }

/**
 * Something that a sleeping loop, in this process or another, would like to know soon: a stream has
 * new events in the PostgreSQL log, a consumer has parked events that are due, any has moved on, the workers
 * changed, or effects are due.
 */
export type Hint = `appended:${string}` | `due:${string}` | 'advanced' | 'members' | 'effects'

/** Hints may be lost, so whoever listens for one also polls. */
export interface Hints {
  send(hint: Hint): void
  /** Returns the function that stops listening. */
  listen(hint: Hint, listener: () => void): () => void
}

/** All that the engine asks of a PostgreSQL server or of the embedded database. */
export interface Database {
  readonly kind: 'postgresql' | 'embedded'
  /** Unique to this opening. The server shows it as the `application_name` of each transaction. */
  readonly id: string
  readonly hints: Hints
  /** Commits durably if `work` resolves, and rolls back if it throws. Cannot be nested. */
  transaction<T>(work: (sql: Sql, opened: unknown) => Promise<T>, options?: TransactionOptions): Promise<T>
  close(): Promise<void>
}

/** The row of a statement that always returns one. */
export function onlyRow<Row>([row]: Row[]): Row {
  if (row === undefined) throw new Error('A statement that always returns a row returned none.')
  return row
}
