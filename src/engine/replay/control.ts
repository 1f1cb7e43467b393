// What an operator's requests do to a replay's row. Running it is the runner's part.

import { type Registered, readLiveSchema } from '../consumer/registration.js'
import { generationOf } from '../consumer/views.js'
import { onlyRow, type Sql } from '../database/database.js'
import { EvenkeelError } from '../errors.js'
import { quote, storableText } from '../event/text.js'
import { namesOf } from '../parking/selection.js'
import { type Signature, storableSignature } from '../signature.js'
import { createDestination, dropDestination } from './destination.js'
import { findPredecessor } from './history.js'
import { holdReplay, readReplays, type Stored } from './records.js'
import { checkAction, checkRestart, type ReplayAction, type ReplayOptions } from './replay.js'

export interface Steering extends Partial<Signature> {
  /** For an action that sets it running: its rate from now on. Null lifts the limit. */
  rate?: number | null
}

interface Changed {
  replay: Stored
  run: boolean
}

export async function findReplay(sql: Sql, registered: Registered, name: string): Promise<Stored> {
  const [replay] = await readReplays(sql, [registered.id], { name: storableText(String(name)) })
  if (replay) return replay
  throw new EvenkeelError('unknown-replay', `Consumer ${registered.name} has no replay named ${quote(name)}.`)
}

export async function beginReplay(
  sql: Sql,
  registered: Registered,
  options: ReplayOptions,
): Promise<Changed> {
  const { id: consumerId, name, consumer } = registered
  const { into, rate, effects = 'block', from = null } = options
  const keys = options.keys
    ? [...new Set(namesOf(registered, options.keys).map(({ key }) => key))].sort()
    : null
  const sourceId = from === null ? consumerId : await findPredecessor(sql, registered, from)

  const { id } = onlyRow(await sql<{ id: number }>`select nextval('evenkeel.generations')::int as id`)
  const schema = generationOf(name, id)
  const created = await sql`
    insert into evenkeel.replays (id, consumer_id, source_id, name, schema, state, rate, effects, keys)
    values (${id}, ${consumerId}, ${sourceId}, ${into}, ${schema}, 'paused', ${rate}, ${effects}, ${keys})
    on conflict (consumer_id, name) do nothing returning 1`
  if (created.length > 0) await createDestination(sql, consumer, schema)
  else checkRestart(await lockReplay(sql, registered, into), { effects, keys, from })
  return { ...(await steer(sql, registered, into, 'resume', { rate })), run: true }
}

export async function steer(
  sql: Sql,
  registered: Registered,
  name: string,
  action: ReplayAction,
  { rate, ...signature }: Steering,
): Promise<Changed> {
  const ownsTables =
    registered.consumer.migrations !== undefined && (await readLiveSchema(sql, registered.id)) !== null
  if (action === 'drop') {
    // A step that is under way takes the row last, so its tables are waited for first.
    const seen = await findReplay(sql, registered, name)
    checkAction(action, seen, ownsTables)
    await holdReplay(sql, seen.id)
  }
  const replay = await lockReplay(sql, registered, name)
  const { id, whole } = replay
  checkAction(action, replay, ownsTables)

  switch (action) {
    case 'drop':
      await dropDestination(sql, replay.schema)
      await sql`delete from evenkeel.replays where id = ${id}`
      return { replay, run: false }
    case 'pause':
    case 'cancel': {
      // Cancelling a catch-up or a promotion must not cost tables that are as good as they were.
      const state = action === 'pause' ? 'paused' : whole ? 'ready' : 'cancelled'
      await sql`update evenkeel.replays set state = ${state}, turn = null, error = null where id = ${id}`
      return { replay, run: false }
    }
    case 'promote': {
      const { by, note } = storableSignature(signature as Signature)
      await sql`
        update evenkeel.replays set goal = 'promote', promoted_micros = null, promoted_by = ${by}, note = ${note}
        where id = ${id}`
      break
    }
    case 'catch-up':
      await sql`update evenkeel.replays set goal = 'compare' where id = ${id}`
  }
  if (rate !== undefined) await sql`update evenkeel.replays set rate = ${rate} where id = ${id}`
  // A change of rate is no reason to hand it to this process, whose code may be another.
  return { replay, run: !(replay.state === 'running' && rate !== undefined) }
}

async function lockReplay(sql: Sql, registered: Registered, name: string): Promise<Stored> {
  const { id } = await findReplay(sql, registered, name)
  await sql`select from evenkeel.replays where id = ${id} for no key update`
  return findReplay(sql, registered, name)
}
