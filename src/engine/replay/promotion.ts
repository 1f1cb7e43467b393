import type { Registered } from '../consumer/registration.js'
import { attachViews, detachViews, viewSchemaOf } from '../consumer/views.js'
import type { Sql } from '../database/database.js'
import { holdSetUp } from '../database/store.js'
import { inheritHistory } from './history.js'
import { holdReplay, type Stored } from './records.js'
import { ORIGINAL } from './replay.js'

// Whoever comes after a promotion that is waiting for a lock waits too, so it gives up and comes again.
/** Well under PostgreSQL's second before it looks for a deadlock, or a report that reads two views could be the one to lose. */
const VIEW_PATIENCE = '300ms'
/** Long enough for the batches under way. */
const CONSUMER_PATIENCE = '3s'

/**
 * Makes a replay's tables the live ones. `catchUp` runs once the consumer's batches stand still, so each
 * event is in the new tables once: by the replay, if its batch came before, or by its batch.
 */
export async function promote(
  sql: Sql,
  { id, name }: Registered,
  replay: Stored,
  catchUp: () => Promise<void>,
): Promise<void> {
  await holdReplay(sql, replay.id)
  await holdSetUp(sql)
  await sql`select set_config('lock_timeout', ${VIEW_PATIENCE}, true)`
  // The views first, so that a long report on one holds up no batch.
  await detachViews(sql, viewSchemaOf(name))
  await sql`select set_config('lock_timeout', ${CONSUMER_PATIENCE}, true)`
  await sql`select evenkeel.hold(${id}, true)`
  await catchUp()

  await retireLive(sql, id, replay.id)
  if (replay.from !== null) await inheritHistory(sql, id, replay.sourceId)
  await sql`update evenkeel.consumers set live_schema = ${replay.schema} where id = ${id}`
  await sql`
    update evenkeel.replays
    set state = 'live', source_id = consumer_id, promoted_micros = evenkeel.now_micros(), replaced_by = null
    where id = ${replay.id}`
  await attachViews(sql, viewSchemaOf(name), replay.schema)
}

/** The live tables become a replay that is ready at this position. Promoting that is a rollback. */
async function retireLive(sql: Sql, consumerId: number, successorId: number): Promise<void> {
  await sql`
    insert into evenkeel.replays (consumer_id, source_id, name, schema, state)
    select id, id, ${ORIGINAL}, live_schema, 'live' from evenkeel.consumers
    where id = ${consumerId} and not exists (select from evenkeel.replays where schema = live_schema)`
  await sql`update evenkeel.replays set replaced_by = null where replaced_by = ${successorId}`
  await sql`
    with retired as (
      update evenkeel.replays r
      set state = 'ready', whole = true, replaced_by = ${successorId}, rate = null, effects = 'block',
          position = journal_position, passed = 0, events = applied + refused,
          blocked = '{}', queued = '{}', other_outcomes = 0, comparison = null, code = null, mixed = false
      from evenkeel.consumers c where c.id = ${consumerId} and schema = live_schema
      returning r.id
    )
    delete from evenkeel.replay_differences where replay_id in (select id from retired)`
}
