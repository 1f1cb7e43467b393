import { crc32 } from 'node:zlib'
import { onlyRow, type Sql } from '../database/database.js'
import { BATCH_BYTES } from '../event/limits.js'
import type { LogRecord } from '../log/log.js'
import { pack, unpack } from '../pack.js'

/** One event that had its turn, with the outcome that the handler gave. */
export interface JournalEntry {
  stream: string
  key: string
  record: LogRecord
  refusal: string | undefined
  /** The consumer ignores its type, so the handler did not get it. */
  ignored: boolean
}

/** A committed batch. Positions count 1, 2, 3... in the order in which a consumer's batches committed. */
export interface JournalBatch {
  position: number
  entries: JournalEntry[]
}

/** A place in a journal: after the batch at `position`, and after this many entries of the next. */
export interface Place {
  position: number
  passed: number
}

export interface Stretch {
  entries: JournalEntry[]
  end: Place
  /** The journal held no more. */
  last: boolean
  /** What it held in all, in events and in batches. */
  journal: { events: number; position: number }
}

/** The first packed record says this of each of the others. */
type Header = [stream: string, key: string, ingestedMicros: number, refusal: string | null, ignored: 0 | 1][]

/** What a batch settled without giving it a turn. */
export type PassedOver = Record<'repeats' | 'conflicts' | 'stale' | 'deadLetters' | 'filtered', number> & {
  /** The events that it admitted without an entry in the inbox. */
  anonymous: number
}

/** What a batch adds to its consumer's meters. The delays are in their stored form. */
export interface Metered extends PassedOver {
  gaps: number
  toIngested: number[]
  toProcessed: number[]
}

const HOTTEST_KEYS = 5

/**
 * Comes near a batch's end, because the consumer's row stays locked until commit. The keys are
 * still held then, so positions commit in order and agree with each key's own order.
 */
export async function writeJournal(
  sql: Sql,
  consumerId: number,
  batch: string,
  entries: readonly JournalEntry[],
  metered: Metered,
): Promise<void> {
  const header: Header = entries.map(({ stream, key, record, refusal, ignored }) => [
    stream,
    key,
    record.ingestedMicros,
    refusal ?? null,
    ignored ? 1 : 0,
  ])
  const packed = pack([Buffer.from(JSON.stringify(header)), ...entries.map(({ record }) => record.value)])
  const perKey = new Map<string, number>()
  for (const { key } of entries) perKey.set(key, (perKey.get(key) ?? 0) + 1)
  const hottest = Object.fromEntries([...perKey].sort((a, b) => b[1] - a[1]).slice(0, HOTTEST_KEYS))
  const bytes = entries.reduce((sum, { record }) => sum + record.value.length, 0)
  const refused = entries.filter(({ refusal }) => refusal !== undefined).length
  await sql`
    with counter as (
      update evenkeel.consumers
      set journal_position = journal_position + ${entries.length > 0 ? 1 : 0},
          applied = applied + ${entries.length - refused},
          refused = refused + ${refused},
          repeats = repeats + ${metered.repeats},
          conflicts = conflicts + ${metered.conflicts},
          stale = stale + ${metered.stale},
          dead_letters = dead_letters + ${metered.deadLetters},
          filtered = filtered + ${metered.filtered},
          anonymous = anonymous + ${metered.anonymous},
          gaps = gaps + ${metered.gaps},
          to_ingested = array(select coalesce(a, 0) + b from unnest(to_ingested, ${metered.toIngested}::float8[]) as pair (a, b)),
          to_processed = array(select coalesce(a, 0) + b from unnest(to_processed, ${metered.toProcessed}::float8[]) as pair (a, b))
      where id = ${consumerId}
      returning journal_position, applied + refused as events
    )
    insert into evenkeel.journal
      (consumer_id, position, events, batch, entry_count, unpacked_bytes, key_hashes, hottest, entries)
    select ${consumerId}, journal_position, events, ${batch}, ${entries.length}, ${bytes},
           ${[...perKey.keys()].map(keyHash)}, ${JSON.stringify(hottest)}, ${packed}
    from counter where ${entries.length > 0}`
}

/** The batches after a position. With a key, only its entries, so a batch may come back empty. */
export async function readJournal(
  sql: Sql,
  consumerId: number,
  { after, limit, key }: { after: number; limit: number; key?: string },
): Promise<JournalBatch[]> {
  const wanted = key === undefined ? null : [keyHash(key)]
  const rows = await sql<{ position: string; entries: Buffer }>`
    select position, entries from evenkeel.journal
    where consumer_id = ${consumerId} and position > ${after} and (${wanted}::int[] is null or key_hashes @> ${wanted})
    order by position limit ${limit}`
  return rows.map(({ position, entries }) => ({
    position: Number(position),
    entries: unpackEntries(entries).filter((entry) => key === undefined || entry.key === key),
  }))
}

/** The entries after a place, at most `limit` and about a batch's bytes of them. With `keys`, only theirs. */
export async function readStretch(
  sql: Sql,
  consumerId: number,
  from: Place,
  limit: number,
  keys: readonly string[] | null,
): Promise<Stretch> {
  const journal = onlyRow(
    await sql<Stretch['journal']>`
      select (applied + refused)::float8 as events, journal_position::float8 as position
      from evenkeel.consumers where id = ${consumerId}`,
  )
  // Only the batches that are returned have their entries fetched.
  const rows = await sql<{ position: number; entries: Buffer; more: boolean }>`
    select position::float8, entries, more from (
      select position, entries, lead(true, 1, false) over in_order as more,
             sum(entry_count) over in_order - entry_count as count_before,
             sum(unpacked_bytes) over in_order - unpacked_bytes as bytes_before
      from evenkeel.journal
      where consumer_id = ${consumerId} and position > ${from.position} and position <= ${journal.position}
        and (${keys === null} or key_hashes && ${keys?.map(keyHash)}::int[])
      window in_order as (order by position rows unbounded preceding)
      order by position limit ${limit}
    ) batches
    where count_before < ${from.passed + limit} and bytes_before < ${BATCH_BYTES}
    order by batches.position`

  const wanted = keys && new Set(keys)
  const entries: JournalEntry[] = []
  for (const { position, entries: packed } of rows) {
    const skipped = position === from.position + 1 ? from.passed : 0
    for (const [index, entry] of unpackEntries(packed).entries()) {
      if (index < skipped || wanted?.has(entry.key) === false) continue
      if (entries.length === limit)
        return { entries, end: { position: position - 1, passed: index }, last: false, journal }
      entries.push(entry)
    }
  }
  const final = rows.at(-1)
  return {
    entries,
    end: { position: final?.more ? final.position : journal.position, passed: 0 },
    last: !final?.more,
    journal,
  }
}

export function unpackEntries(packed: Buffer): JournalEntry[] {
  const [header, ...values] = unpack(packed)
  return (JSON.parse(String(header)) as Header).map(
    ([stream, key, ingestedMicros, refusal, ignored], index) => ({
      stream,
      key,
      record: { value: values[index] as Buffer, ingestedMicros },
      refusal: refusal ?? undefined,
      ignored: ignored === 1,
    }),
  )
}

export function keyHash(key: string): number {
  return crc32(key) | 0
}
