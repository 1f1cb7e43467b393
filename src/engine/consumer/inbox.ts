import { uuidArray } from '../database/arrays.js'
import type { Sql } from '../database/database.js'
import type { Candidate } from '../ordering/repeats.js'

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
  // Sorted, so that two batches cannot deadlock and the index is walked once.
  const unclaimed = await sql<{ identity: string }>`
    with offered as (
      select * from unnest(
        ${uuidArray(candidates.map(({ identity }) => identity))}::uuid[],
        ${uuidArray(candidates.map(({ fingerprint }) => fingerprint))}::uuid[]
      ) with ordinality as o (identity, fingerprint, place)
    ), claimed as (
      insert into evenkeel.inbox (identity, fingerprint, batch, consumer_id)
      select identity, fingerprint, ${batch}, ${consumerId} from offered order by identity, place
      on conflict do nothing
      returning identity
    )
    select distinct identity from offered o where not exists (select from claimed c where c.identity = o.identity)`
  if (unclaimed.length === 0) return new Map()

  // A statement of its own, to see the claims that the insert waited for.
  // `offset 0` keeps it a probe for each identity. With stale statistics a join would scan the inbox.
  const taken = await sql<Candidate>`
    select replace(wanted::text, '-', '') as identity, replace(fingerprint::text, '-', '') as fingerprint
    from unnest(${unclaimed.map(({ identity }) => identity)}::uuid[]) as wanted,
    lateral (select * from evenkeel.inbox where identity = wanted and consumer_id = ${consumerId} offset 0) entry`
  return new Map(taken.map(({ identity, fingerprint }) => [identity, fingerprint]))
}

export interface InboxUpdate {
  identity: string
  status: 'refused' | 'stale' | null
  reason: string | null
}

/** For the events that did not simply apply in the batch that claimed them. */
export async function recordOutcomes(
  sql: Sql,
  consumerId: number,
  batch: string | null,
  updates: readonly InboxUpdate[],
): Promise<void> {
  if (updates.length === 0) return
  // By `ctid`, because statistics that lack this consumer would make a plain join quadratic.
  await sql`
    update evenkeel.inbox i set status = given.status, reason = given.reason, batch = coalesce(${batch}, batch)
    from unnest(
      ${updates.map(({ identity }) => identity)}::uuid[],
      ${updates.map(({ status }) => status)}::text[],
      ${updates.map(({ reason }) => reason)}::text[]
    ) as given (identity, status, reason)
    where i.ctid = (select ctid from evenkeel.inbox where identity = given.identity and consumer_id = ${consumerId})`
}
