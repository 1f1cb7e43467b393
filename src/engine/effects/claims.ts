// The dispatcher's side of the outbox. A lane is the effects that keep an order among themselves.
//
// Whoever queues an effect takes no lock and looks at no other: it is simply due. A dispatcher then finds
// it first in its lane, or puts it `behind`, where no later round has to look at it again. Only the end of
// the first one brings it back. Those two steps must not cross, so all that changes an effect holds one lock.

import type { Sql } from '../database/database.js'
import type { Trace } from '../event/trace.js'
import type { ErrorOutline } from '../logger.js'

/** What a claim outlasts its try by, so that the outcome can be recorded before another process tries. */
const MARGIN_MS = 5000

export interface Claimed {
  number: string
  name: string
  idempotencyKey: string
  businessKey: string
  key: string | null
  payload: string
  version: string | null
  trace: Trace | null
  attempt: number
  /** When the claim runs out, which also tells it from a later one. */
  until: string
}

export interface Failure {
  error: string
  outline: ErrorOutline
  /** Undefined leaves it to an operator. */
  pauseMs: number | undefined
}

export interface Tried {
  claimed: Claimed
  failure?: Failure
}

export interface Room {
  name: string
  /** How many more this process can have under way. */
  free: number
  timeoutMs: number
}

/** Null for an effect that keeps no order. */
export interface Lane {
  lane: string | null
}

export async function lockOutbox(sql: Sql): Promise<void> {
  // An outbox goes from empty to huge between two analyses, so its statistics must not choose a scan.
  await sql`select evenkeel.hold(-2, true), set_config('enable_seqscan', 'off', true), set_config('enable_bitmapscan', 'off', true)`
}

/**
 * Claims what is due and first in its lane, and says whether it put any behind. It looks at `ahead` more than fit.
 * Without `timed`, it passes over those that were declared with an `at`, which are those without a lane.
 */
export async function claimDue(
  sql: Sql,
  consumerIds: readonly number[],
  rooms: readonly Room[],
  { ahead, timed }: { ahead: number; timed: boolean },
): Promise<{ claimed: Claimed[]; sorted: boolean }> {
  const rows = await sql<Claimed & { behind: boolean }>`
    with looked as (
      select due.*, free, timeout_ms, row_number() over (partition by name, behind order by due_micros, number) as place
      from unnest(
        ${rooms.map(({ name }) => name)}::text[],
        ${rooms.map(({ free }) => free)}::int[],
        ${rooms.map(({ timeoutMs }) => timeoutMs)}::bigint[]
      ) as room (wanted, free, timeout_ms),
      lateral (
        select number, name, due_micros, lane is not null and number > (
          select number from evenkeel.first_in_lane(e.lane)
        ) as behind
        from evenkeel.effects e
        where name = wanted and due_micros <= evenkeel.now_micros() and consumer_id = any(${consumerIds}::int[])
          and (${timed} or lane is not null)
        order by due_micros, number limit free + ${ahead}
      ) due
    )
    update evenkeel.effects e
    set state = case when behind then 'behind' else 'sending' end,
        due_micros = case when not behind then evenkeel.now_micros() + (timeout_ms + ${MARGIN_MS}) * 1000 end,
        attempts = attempts + (not behind)::int
    from looked
    where e.number = looked.number and e.number = any(array(select number from looked where behind or place <= free))
    returning behind, e.number::text, e.name, replace(id::text, '-', '') as "idempotencyKey", business_key as "businessKey",
              key, case when not behind then payload end as payload, version::text, trace, attempts as attempt,
              e.due_micros::text as until`
  // Events then reach every partition in the order queued, so two that compete on two keys have one winner.
  const claimed = rows.filter(({ behind }) => !behind).sort((a, b) => Number(a.number) - Number(b.number))
  return { claimed, sorted: claimed.length < rows.length }
}

/** A success counts even if its claim has run out. A failure then does not: another try has begun. */
export async function recordTries(sql: Sql, tries: readonly Tried[]): Promise<void> {
  const delivered = tries.filter(({ failure }) => !failure).map(({ claimed }) => claimed.number)
  if (delivered.length > 0) {
    const lanes = await sql<Lane>`
      with gone as (
        delete from evenkeel.effects where number = any(${delivered}::bigint[]) returning name, lane
      ), counted as (
        update evenkeel.effect_names n set delivered = delivered + count
        from (select name, count(*) from gone group by name) sums where n.name = sums.name
      )
      select lane from gone`
    await releaseLanes(sql, lanes)
  }

  const failed = tries.filter(({ failure }) => failure)
  if (failed.length === 0) return
  const numbers = failed.map(({ claimed }) => claimed.number)
  // An effect of `onAlert` has no key. Announcing its failure could queue another like it, without end.
  await sql`
    update evenkeel.effects e
    set state = case when pause_ms is null then 'failed' else 'pending' end, error = try.error,
        due_micros = evenkeel.now_micros() + (pause_ms * 1000)::bigint,
        alert_micros = case when pause_ms is null and key is not null then evenkeel.now_micros() end
    from unnest(
      ${numbers}::bigint[],
      ${failed.map(({ claimed }) => claimed.until)}::bigint[],
      ${failed.map(({ failure }) => failure?.error)}::text[],
      ${failed.map(({ failure }) => failure?.pauseMs)}::float8[]
    ) as try (number, until, error, pause_ms)
    where e.number = try.number and e.number = any(${numbers}::bigint[])
      -- With =, old statistics could choose a partial index, and read all of it.
      and (state, due_micros) is not distinct from ('sending', until)`
}

/** Makes due whichever effect is now first in each lane, if it was behind. */
export async function releaseLanes(sql: Sql, lanes: readonly Lane[]): Promise<void> {
  await sql`
    update evenkeel.effects set state = 'pending', due_micros = evenkeel.now_micros()
    where state = 'behind' and number = any(array(
      select first.number from unnest(${lanes.flatMap(({ lane }) => lane ?? [])}::uuid[]) as lane, evenkeel.first_in_lane(lane) first
    ))`
}
