// Gives a new consumer all that an existing one knows, so that it goes on from where that one was.

import { countUnenforced } from '../consumer/findings.js'
import type { Registered } from '../consumer/registration.js'
import { onlyRow, type Sql } from '../database/database.js'
import { EvenkeelError } from '../errors.js'
import { quote, storableText } from '../event/text.js'
import { replayFailed } from './replay.js'

const COUNTS =
  'journal_position, applied, refused, repeats, conflicts, stale, discarded, dead_letters, filtered, anonymous'
const TABLES = [
  'positions',
  'keys',
  'inbox',
  'cursors',
  'versions',
  'queues',
  'waiting',
  'set_aside',
  'decisions',
  'findings',
  'journal',
]

/** The id of the consumer whose history this one may be given. It need not be of this app. */
export async function findPredecessor(
  sql: Sql,
  { id, name, consumer, streams }: Registered,
  from: string,
): Promise<number> {
  const [found] = await sql<{ id: number; streams: string[] }>`
    select id, array(select distinct stream from evenkeel.positions where consumer_id = c.id order by 1) as streams
    from evenkeel.consumers c where name = ${storableText(from)} and id <> ${id}`
  if (!found)
    throw new EvenkeelError('unknown-consumer', `The store has no other consumer named ${quote(from)}.`)
  if (!consumer.migrations)
    throw replayFailed(`Consumer ${name} has no migrations, so no tables of its own to fill with a history.`)
  // An inbox does not say which stream an event came by, so it cannot be handed on in part.
  const unread = found.streams.filter((stream) => !streams.includes(stream))
  if (unread.length > 0)
    throw replayFailed(
      `Consumer ${name} must also read ${unread.join(', ')} to be given the history of ${from}. It may ignore their types.`,
    )
  await checkHandover(sql, id, found.id)
  return found.id
}

/** The transaction must see one moment, since the predecessor goes on meanwhile. */
export async function inheritHistory(sql: Sql, heirId: number, predecessorId: number): Promise<void> {
  await checkHandover(sql, heirId, predecessorId)
  await sql.query(
    `update evenkeel.consumers set (${COUNTS}) = (select ${COUNTS} from evenkeel.consumers where id = $2) where id = $1`,
    [heirId, predecessorId],
  )
  await sql`
    delete from evenkeel.positions
    where consumer_id = ${heirId} and stream in (select stream from evenkeel.positions where consumer_id = ${predecessorId})`
  for (const table of TABLES) {
    // Its alerts were the predecessor's to tell, and its rows get numbers of their own in the same order.
    const { columns, numbered } = onlyRow(
      await sql<{ columns: string; numbered: boolean }>`
        select string_agg(quote_ident(attname), ', ') filter (where attidentity = '') as columns, bool_or(attidentity <> '') as numbered
        from pg_attribute
        where attrelid = ${`evenkeel.${table}`}::regclass and attnum > 0 and not attisdropped
          and attname not in ('consumer_id', 'alert_micros')`,
    )
    await sql.query(
      `insert into evenkeel.${table} (consumer_id, ${columns})
       select $1::int, ${columns} from evenkeel.${table} where consumer_id = $2 ${numbered ? 'order by number' : ''}`,
      [heirId, predecessorId],
    )
  }
}

async function checkHandover(sql: Sql, heirId: number, predecessorId: number): Promise<void> {
  const unenforced = await countUnenforced(sql, predecessorId)
  if (unenforced > 0)
    throw replayFailed(
      `That consumer let repeats or events out of order into its journal while it did not enforce: ${unenforced}. Such a history would give wrong rows, so start the new consumer from the log.`,
    )
  const [used] = await sql<{ name: string }>`
    select name from evenkeel.consumers
    where id = ${heirId} and exists (select from evenkeel.positions where consumer_id = id and records > 0)`
  if (used)
    throw replayFailed(
      `Consumer ${used.name} has already read events of its own. Only one that has never run can be given a history, so choose a new name for it.`,
    )
}
