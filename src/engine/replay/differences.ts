// Rows are compared as text, which every type has and which survives a change from int to bigint.

import pg from 'pg'
import { onlyRow, type Sql } from '../database/database.js'

/** Of each table, this many differing rows are kept to look at. All are counted. */
const KEPT_ROWS = 10_000
/** Rows are first summed up by their hashes in this many buckets, and only those of unequal buckets are matched. */
const BUCKETS = 4096

const { escapeIdentifier: identifier } = pg

export interface Column {
  name: string
  /** Its text depends on its scale, and 1.50 is no other value than 1.5. */
  decimal: boolean
  primary: boolean
}

interface Side {
  relation: string
  /** Those to compare, in one order on both sides. */
  columns: Column[]
}

export interface Pair {
  table: string
  live: Side
  replayed: Side
  /** Without one, a row that has changed is two differences: one missing and one extra. */
  primaryKey: string[]
  /** For a replay of chosen keys. Without a column that tells whose a live row is, those that the replay lacks do not count. */
  chosen?: { keys: string[]; column: string | undefined }
}

type Values = Record<string, string | null>

/** A row that is not the same in a replay as in the live table. Values are PostgreSQL's text. */
export interface Difference {
  /** Pass the last one as `after` for the next page. */
  number: number
  table: string
  /** Its primary key, if the table has one. */
  key: Values
  /** Null on the side that lacks the row. */
  live: Values | null
  replay: Values | null
}

/** Returns how many rows differ. */
export async function storeDifferences(sql: Sql, replayId: number, pair: Pair): Promise<number> {
  const { table, live, replayed, primaryKey, chosen } = pair
  const cellsOf = ({ columns }: Side) =>
    columns.map(({ name, decimal }) => (decimal ? `trim_scale(${identifier(name)})` : identifier(name)))
  const hashOf = (side: Side) => `hashtextextended(row(${cellsOf(side)})::text, 0)`
  const whose = chosen?.column ? `${identifier(chosen.column)}::text = any($1::text[])` : '$1::text[] is null'
  const keys = chosen?.column ? chosen.keys : null
  /** Each row of both tables, with -1 as `side` if it is live and 1 if it is the replay's. */
  const bothSides = (select: (side: Side) => string, where = (_: Side) => 'true') => `
    select -1 as side, ${select(live)} from ${live.relation} where ${whose} and ${where(live)}
    union all
    select 1, ${select(replayed)} from ${replayed.relation} where ${where(replayed)}`

  // `offset 0` keeps the hash from being worked out once for each use.
  const unequal = await sql.query<{ bucket: number }>(
    `select (hash & ${BUCKETS - 1})::int as bucket from (${bothSides((side) => `${hashOf(side)} as hash`)} offset 0) hashes
     group by 1 having sum(side) <> 0 or sum(side * (hash >> 1)) <> 0`,
    [keys],
  )
  if (unequal.length === 0) return 0

  const names = replayed.columns.map(({ name }) => name)
  const keyCells = `array[${primaryKey.map((name) => `cells[${names.indexOf(name) + 1}]`)}]::text[]`
  const rows = bothSides(
    (side) => `array[${cellsOf(side).map((cell) => `${cell}::text collate "C"`)}]::text[] as cells`,
    (side) => `(${hashOf(side)} & ${BUCKETS - 1}) in (select unnest($2::bigint[]))`,
  )
  const { count } = onlyRow(
    await sql.query<{ count: number }>(
      `with surplus as (
         select cells, sum(side) as side from (${rows}) rows group by cells having sum(side) <> 0
       ), paired as (
         select ${keyCells} as key, max(cells) filter (where side < 0) as live, max(cells) filter (where side > 0) as replay
         from surplus, generate_series(1, abs(side)) as copy
         group by 1 ${primaryKey.length > 0 ? '' : ', cells, copy'}
         ${chosen && !chosen.column ? 'having max(side) > 0' : ''}
       ), kept as (
         insert into evenkeel.replay_differences (replay_id, table_name, key, live, replay)
         select $3::int, $4::text, json_object($5::text[], key), json_object($6::text[], live), json_object($6::text[], replay)
         from (select * from paired order by key, coalesce(live, replay) limit ${KEPT_ROWS}) first
       )
       select count(*)::float8 from paired`,
      [keys, unequal.map(({ bucket }) => bucket), replayId, table, primaryKey, names],
    ),
  )
  return count
}

export function listDifferences(
  sql: Sql,
  replayId: number,
  { after, limit }: { after: number; limit: number },
): Promise<Difference[]> {
  return sql<Difference>`
    select number::float8, table_name as table, key, live, replay from evenkeel.replay_differences d
    where replay_id = ${replayId} and d.number > ${after} order by d.number limit ${limit}`
}
