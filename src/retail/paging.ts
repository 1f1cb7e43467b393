import type { Consumer, Engine, Sql } from 'evenkeel'
import { type Caller, type Page, toPage } from 'evenkeel/server'
import { branchFor } from './branches/confinement.js'

/** Returns what answers with one page of a list in a consumer's tables, kept to the branch of the caller's key. */
export function pagesOf(engine: Engine, consumer: Consumer) {
  return async <Query extends { branch?: string; limit: number }, Row>(
    { caller, query }: { caller: Caller; query: Query },
    read: (sql: Sql, query: NoInfer<Query>) => Promise<Row[]>,
    placeOf: (last: Row) => unknown,
  ): Promise<Page<Row>> => {
    const wanted = { ...query, branch: branchFor(caller, query.branch), limit: query.limit + 1 }
    return toPage(await engine.read(consumer, (sql) => read(sql, wanted)), query.limit, placeOf)
  }
}
