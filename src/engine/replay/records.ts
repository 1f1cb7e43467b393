// The stored side of replays. Every change of hands gives a replay a new `turn`, and a run saves its
// progress only while the turn is its own. So a run that was paused, or taken over, commits nothing more.

import type { Place } from '../consumer/journal.js'
import type { Sql } from '../database/database.js'
import { formatTime } from '../event/time.js'
import type { Comparison, Replay } from './replay.js'

/** The lease that a process holds while it runs replays. No consumer has such a name. */
export const RUNNERS = '(replays)'

/** The replay is no longer as this run left it. */
export class Superseded extends Error {}

export interface Stored extends Replay {
  id: number
  turn: string | null
  /** Whose journal it reads. */
  sourceId: number
  /** The entries of the batch after `position` that it has been through. */
  passed: number
  /** Whether it has ever been at the journal's end. */
  whole: boolean
}

/** What a run has added up so far. */
export type Tally = Place &
  Pick<Replay, 'events' | 'blocked' | 'queued' | 'otherOutcomes' | 'perSecond' | 'secondsLeft'>

type Row = Omit<Stored, 'effectsBlocked' | 'differences' | 'createdAt' | 'promoted'> & {
  created: number
  promotedAt: number | null
  by: string
  note: string | null
}

/** Oldest first. */
export async function readReplays(
  sql: Sql,
  consumerIds: readonly number[],
  { id, name }: { id?: number; name?: string } = {},
): Promise<Stored[]> {
  const rows = await sql<Row>`
    select r.id, turn, source_id as "sourceId", c.name as consumer, r.name, schema, goal, rate, effects, keys, whole, mixed,
           case when state = 'running' and not attended then 'interrupted' else state end as state,
           nullif(s.name, c.name) as from, events::float8, passed, position::float8,
           case when keys is null then s.applied + s.refused end::float8 as total, s.journal_position::float8 as "livePosition",
           per_second as "perSecond", case when state = 'running' and attended then seconds_left end as "secondsLeft",
           blocked, queued, other_outcomes::float8 as "otherOutcomes", comparison, error,
           created_micros::float8 as created, exists (select from evenkeel.replays l where l.id = r.replaced_by and l.state = 'live') as previous,
           promoted_micros::float8 as "promotedAt", promoted_by as by, note
    from evenkeel.replays r
    join evenkeel.consumers c on c.id = consumer_id
    join evenkeel.consumers s on s.id = source_id,
    evenkeel.attends(${RUNNERS}, runner) as attended
    where consumer_id = any(${consumerIds}::int[]) and coalesce(r.id = ${id}, true) and coalesce(r.name = ${name}, true)
    order by created_micros, r.id`
  return rows.map(({ created, promotedAt, by, note, ...row }) => ({
    ...row,
    effectsBlocked: sum(Object.values(row.blocked)),
    differences: row.comparison && sum(row.comparison.tables.map(({ differences }) => differences)),
    createdAt: formatTime(created),
    promoted: promotedAt === null ? null : { by, note, at: formatTime(promotedAt) },
  }))
}

/** Those of the whole store that are running with no process to run them. With `locked`, those that it can lock. */
export function readInterrupted(sql: Sql, locked: boolean): Promise<{ id: number; code: string }[]> {
  return sql.query(
    `select id, code from evenkeel.replays where state = 'running' and not evenkeel.attends($1, runner)
     ${locked ? 'for update skip locked' : ''}`,
    [RUNNERS],
  )
}

export function toReplay({ id, turn, sourceId, passed, whole, ...replay }: Stored): Replay {
  return replay
}

/** Keeps the replay's tables for this transaction. Its row stays free, so that an operator never waits to stop a run. */
export async function holdReplay(sql: Sql, id: number): Promise<void> {
  await sql`select evenkeel.hold(${-2 - id}, true)`
}

/** Throws `Superseded` unless the turn and the rate are still these, and what is stored is `before`, as after a failover it may not be. */
export async function saveTally(
  sql: Sql,
  { id, turn, rate }: Stored,
  before: Place,
  tally: Tally,
): Promise<void> {
  const saved = await sql`
    update evenkeel.replays
    set position = ${tally.position}, passed = ${tally.passed}, events = ${tally.events},
        blocked = ${JSON.stringify(tally.blocked)}, queued = ${JSON.stringify(tally.queued)},
        other_outcomes = ${tally.otherOutcomes}, per_second = ${tally.perSecond}, seconds_left = ${tally.secondsLeft}, error = null
    where (id, turn, position, passed) = (${id}, ${turn}, ${before.position}, ${before.passed})
      and rate is not distinct from ${rate}
    returning 1`
  if (saved.length === 0) throw new Superseded()
}

export async function markReady(sql: Sql, id: number, comparison: Comparison): Promise<void> {
  await sql`update evenkeel.replays set state = 'ready', whole = true, comparison = ${JSON.stringify(comparison)} where id = ${id}`
}

export async function noteError(
  sql: Sql,
  { id, turn }: Pick<Stored, 'id' | 'turn'>,
  error: string,
  failed: boolean,
): Promise<void> {
  await sql`
    update evenkeel.replays set error = ${error}, state = ${failed ? 'failed' : 'running'}
    where id = ${id} and turn = ${turn} and state = 'running'`
}

function sum(counts: number[]): number {
  return counts.reduce((total, count) => total + count, 0)
}
