import type { Consumer, TableOptions } from '../consumer/consumer.js'
import { countUnenforced } from '../consumer/findings.js'
import { readLiveSchema } from '../consumer/registration.js'
import type { Sql } from '../database/database.js'
import { nowMicros } from '../database/store.js'
import { formatTime } from '../event/time.js'
import { findUsersTables } from './destination.js'
import { type Column, type Pair, storeDifferences } from './differences.js'
import type { Stored } from './records.js'
import type { Comparison } from './replay.js'

interface Table {
  name: string
  /** With its schema, quoted. */
  relation: string
  columns: Column[]
}

/** The consumer's live tables. Call it before a replay's schema hides them. */
export async function readLiveTables(sql: Sql, consumerId: number, consumer: Consumer): Promise<Table[]> {
  if (!consumer.migrations) return readTables(sql, null, [...(await findUsersTables(sql, consumer)).values()])
  return readTables(sql, await readLiveSchema(sql, consumerId))
}

/** Compares a replay's tables with the live ones, and stores the rows that differ. Both must be at `position`. */
export async function compare(
  sql: Sql,
  consumer: Consumer,
  replay: Stored,
  live: Table[],
  position: number,
): Promise<Comparison> {
  const comparison: Comparison = { position, at: formatTime(await nowMicros(sql)), tables: [], notes: [] }
  await sql`delete from evenkeel.replay_differences where replay_id = ${replay.id}`
  if (replay.from !== null) return { ...comparison, notes: ['A new consumer has no rows to compare with.'] }

  const replayed = await readTables(sql, replay.schema)
  comparison.notes.push(...onOneSide('Table ', live, replayed))
  const unenforced = await countUnenforced(sql, replay.sourceId)
  if (unenforced > 0)
    comparison.notes.push(
      `Repeats and events out of order from before the consumer enforced, which the replay applies as they came: ${unenforced}.`,
    )
  for (const own of replayed) {
    const other = live.find(({ name }) => name === own.name)
    const options = consumer.tables?.[own.name] ?? {}
    if (!other || (replay.keys && options.shared)) continue
    const { pair, notes } = pairUp(other, own, options, replay.keys)
    comparison.notes.push(...notes)
    comparison.tables.push({ table: own.name, differences: await storeDifferences(sql, replay.id, pair) })
  }
  return comparison
}

/** Decides how two tables are compared, and says what that leaves out. */
function pairUp(
  live: Table,
  replayed: Table,
  { key, ignore = [] }: TableOptions,
  keys: string[] | null,
): { pair: Pair; notes: string[] } {
  const columns = replayed.columns.filter(({ name }) => !ignore.includes(name) && has(live.columns, name))
  const ours = replayed.columns.filter(({ primary }) => primary)
  const theirs = live.columns.filter(({ primary }) => primary)
  // A primary key that is compared in part, or is not the same on both sides, does not say which rows belong together.
  const paired =
    ours.length === theirs.length && ours.every(({ name }) => has(theirs, name) && has(columns, name))
  const keyColumn = key !== undefined && has(live.columns, key) ? key : undefined

  const notes = onOneSide(`Column ${live.name}.`, live.columns, replayed.columns)
  if (keys && !keyColumn)
    notes.push(
      `Table ${live.name} has no key column in the consumer's option tables, so rows that only the live one has are not looked for.`,
    )
  const pair: Pair = {
    table: live.name,
    live: {
      relation: live.relation,
      columns: columns.map(({ name }) => live.columns.find((column) => column.name === name) as Column),
    },
    replayed: { relation: replayed.relation, columns },
    primaryKey: paired ? ours.map(({ name }) => name) : [],
    chosen: keys ? { keys, column: keyColumn } : undefined,
  }
  return { pair, notes }
}

function onOneSide(what: string, live: { name: string }[], replayed: { name: string }[]): string[] {
  const only = (side: string, these: { name: string }[], others: { name: string }[]) =>
    these.filter(({ name }) => !has(others, name)).map(({ name }) => `${what}${name} is only in the ${side}.`)
  return [...only('live tables', live, replayed), ...only('replay', replayed, live)]
}

function has(named: readonly { name: string }[], wanted: string): boolean {
  return named.some(({ name }) => name === wanted)
}

/** Those of a schema, or those with these full names. */
function readTables(sql: Sql, schema: string | null, relations: string[] = []): Promise<Table[]> {
  return sql<Table>`
    select relname as name, relnamespace::regnamespace || '.' || quote_ident(relname) as relation,
           json_agg(json_build_object(
             'name', attname,
             'decimal', atttypid = 'numeric'::regtype,
             'primary', exists (select from pg_constraint where conrelid = c.oid and contype = 'p' and attnum = any(conkey))
           ) order by attnum) as columns
    from pg_class c join pg_attribute on attrelid = c.oid and attnum > 0 and not attisdropped
    where c.oid = any(${relations}::regclass[])
       or relnamespace = to_regnamespace(quote_ident(${schema})) and relkind in ('r', 'p') and not relispartition
    group by c.oid, relname, relnamespace order by relname`
}
