import type { Sql } from '../database/database.js'
import type { Candidate } from '../ordering/admit.js'

export interface InboxEntry {
  identity: string
  consumerId: number
  fingerprint: string
  refusal: string | null
}

/**
 * Claims each identity for its first candidate, as applied. Returns the fingerprints of those that
 * were taken already. A claim that another transaction holds is waited for, so only one wins.
 */
export async function claim(
  sql: Sql,
  consumerId: number,
  batch: string,
  candidates: readonly Candidate[],
): Promise<Map<string, string>> {
  const first = new Map<string, string>()
  for (const { identity, fingerprint } of candidates)
    if (!first.has(identity)) first.set(identity, fingerprint)

  // Sorted, so that two batches cannot deadlock and the index is walked once.
  const unclaimed = await sql<{ identity: string }>`
    with offered as (
      select * from unnest(${[...first.keys()]}::uuid[], ${[...first.values()]}::uuid[]) as o (identity, fingerprint)
    ), claimed as (
      insert into evenkeel.inbox (identity, fingerprint, batch, consumer_id)
      select identity, fingerprint, ${batch}, ${consumerId} from offered order by identity
      on conflict do nothing
      returning identity
    )
    select identity from offered except select identity from claimed`
  if (unclaimed.length === 0) return new Map()

  // A statement of its own, to see the claims that the insert waited for.
  const taken = await findEntries(
    sql,
    [consumerId],
    unclaimed.map(({ identity }) => identity),
  )
  return new Map(taken.map(({ identity, fingerprint }) => [identity, fingerprint]))
}

export async function recordRefusals(
  sql: Sql,
  consumerId: number,
  refused: readonly { identity: string; refusal: string }[],
): Promise<void> {
  if (refused.length === 0) return
  await sql`
    update evenkeel.inbox i set refusal = refused.reason
    from unnest(
      ${refused.map(({ identity }) => identity)}::uuid[], ${refused.map(({ refusal }) => refusal)}::text[]
    ) as refused (identity, reason)
    where i.identity = refused.identity and i.consumer_id = ${consumerId}`
}

export function findEntries(
  sql: Sql,
  consumerIds: readonly number[],
  identities: readonly string[],
): Promise<InboxEntry[]> {
  // `offset 0` keeps this a probe for each identity. With stale statistics a join would scan the inbox.
  return sql<InboxEntry>`
    select replace(wanted::text, '-', '') as identity, consumer_id as "consumerId",
           replace(fingerprint::text, '-', '') as fingerprint, refusal
    from unnest(${identities}::uuid[]) as wanted,
    lateral (select * from evenkeel.inbox where identity = wanted offset 0) entry
    where consumer_id = any(${consumerIds}::int[])`
}
