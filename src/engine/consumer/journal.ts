import { crc32 } from 'node:zlib'
import type { Sql } from '../database/database.js'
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

/** The first packed record says this of each of the others. */
type Header = [stream: string, key: string, ingestedMicros: number, refusal: string | null, ignored: 0 | 1][]

/** What a batch settled without giving it a turn. */
export type PassedOver = Record<'repeats' | 'conflicts' | 'stale' | 'deadLetters' | 'filtered', number>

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
  passedOver: PassedOver,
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
  const refused = entries.filter(({ refusal }) => refusal !== undefined).length
  await sql`
    with counter as (
      update evenkeel.consumers
      set journal_position = journal_position + ${entries.length > 0 ? 1 : 0},
          applied = applied + ${entries.length - refused},
          refused = refused + ${refused},
          repeats = repeats + ${passedOver.repeats},
          conflicts = conflicts + ${passedOver.conflicts},
          stale = stale + ${passedOver.stale},
          dead_letters = dead_letters + ${passedOver.deadLetters},
          filtered = filtered + ${passedOver.filtered}
      where id = ${consumerId}
      returning journal_position
    )
    insert into evenkeel.journal (consumer_id, position, batch, key_hashes, hottest, entries)
    select ${consumerId}, journal_position, ${batch}, ${[...perKey.keys()].map(keyHash)},
           ${JSON.stringify(hottest)}, ${packed}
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

function unpackEntries(packed: Buffer): JournalEntry[] {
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

function keyHash(key: string): number {
  return crc32(key) | 0
}
