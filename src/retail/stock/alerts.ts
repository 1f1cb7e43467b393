import type { Alert, Sql } from 'evenkeel'
import { branchAlerts } from '../branches/alerts.js'

/** Counting stops here, so that the status stays quick. */
const MOST_COUNTED = 100_000

export function stockAlerts(silentAfterHours = 24): (sql: Sql) => Promise<Alert[]> {
  return async (sql) => [...(await negativeStock(sql)), ...(await branchAlerts(sql, silentAfterHours))]
}

async function negativeStock(sql: Sql): Promise<Alert[]> {
  const rows = await sql<{ sku: string; branch: string; onHand: string; count: number }>`
    select sku, branch, trim_scale(on_hand)::text as "onHand",
           (select count(*)::int from (select from levels where negative limit ${MOST_COUNTED}) found) as count
    from levels where negative order by sku, branch limit 1`
  return rows.map(({ sku, branch, onHand, count }) => ({
    kind: 'negative-stock',
    count,
    message: `Levels below zero: ${count}${count === MOST_COUNTED ? ' or more' : ''}. The first is ${sku} at ${branch}, with ${onHand}.`,
  }))
}
