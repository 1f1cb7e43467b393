import type { Alert, Sql } from 'evenkeel'

/** Counting stops here, so that the status stays quick. */
const MOST_COUNTED = 100_000

export async function stockAlerts(sql: Sql): Promise<Alert[]> {
  return [...(await negativeStock(sql)), ...(await flaggedBranches(sql))]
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

/** One alert for each branch and flag, for a day after the last flagged movement came in. */
async function flaggedBranches(sql: Sql): Promise<Alert[]> {
  // Hops through the index from each branch and flag's last entry to the next one's, however many entries there are.
  const rows = await sql<{ branch: string; flag: string; sku: string }>`
    with recursive latest as (
      (select branch, flag, ingested_at, sku from entries where flag is not null
       order by branch desc, flag desc, ingested_at desc limit 1)
      union all
      select next.* from latest, lateral (
        select branch, flag, ingested_at, sku from entries
        where flag is not null and (branch, flag) < (latest.branch, latest.flag)
        order by branch desc, flag desc, ingested_at desc limit 1
      ) next
    )
    select branch, flag, sku from latest where ingested_at > now() - interval '1 day' order by branch, flag`
  return rows.map(({ branch, flag, sku }) => ({
    kind: flag === 'late' ? 'late-movements' : 'wrong-clock',
    subject: branch,
    message:
      flag === 'late'
        ? `Branch ${branch} sent movements over 7 days old, most recently for ${sku}. They count on their own dates.`
        : `Branch ${branch} sent movements dated over 60 s ahead, most recently for ${sku}. Check its clock.`,
  }))
}
