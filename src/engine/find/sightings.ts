import { type JournalEntry, keyHash, unpackEntries } from '../consumer/journal.js'
import { onlyRow, type Sql } from '../database/database.js'
import { type EventIdentity, parseEnvelope } from '../event/envelope.js'
import { formatTime } from '../event/time.js'
import type { LogRecord } from '../log/log.js'
import { jsonVersion } from '../ordering/version.js'
import type { WaitingEvent } from '../parking/listing.js'

/** So many of a key's batches are unpacked for one page, however few of its events each holds. */
const BATCHES_A_PAGE = 12
/** A busy key fills a page from so few batches, and its index entries may be millions. */
const RECENT_BATCHES = 200

/** An event that a consumer holds: in its journal, or in its key's queue. */
export interface Sighting extends WaitingEvent {
  stream: string
  key: string
  /** The sender's `time`. */
  time: string | null
  ingestedAt: string
  /** Null while it waits. */
  processedAt: string | null
  /** Why the handler refused it, if it did. */
  refusal: string | null
  /** The consumer ignores its type. */
  ignored: boolean
  /** Its JSON as it was stored: as sent, with any attributes that intake added. */
  event: string
}

/** A place in a journal: a batch's position, and an entry's among its own. */
export type JournalPlace = [position: number, index: number]

interface Batch {
  processed: number
  entries: Buffer
}

/** A key's latest events, newest first. `before` is where the next page starts, if there may be one. */
export async function sightingsOfKey(
  sql: Sql,
  consumerId: number,
  keys: readonly string[],
  {
    before: [position, index] = [Number.MAX_SAFE_INTEGER, 0],
    limit,
  }: { before?: JournalPlace; limit: number },
): Promise<{ events: Sighting[]; before: JournalPlace | null }> {
  const positions = await findBatches(sql, consumerId, keys, position)
  const events: Sighting[] = []
  for (const at of positions.slice(0, BATCHES_A_PAGE)) {
    const batch = onlyRow(await readBatch(sql, consumerId, 'position', at))
    const entries = unpackEntries(batch.entries)
    const end = at === position ? Math.min(index, entries.length) : entries.length
    for (let place = end - 1; place >= 0; place--) {
      const entry = entries[place] as JournalEntry
      if (!keys.includes(entry.key)) continue
      if (events.length === limit) return { events, before: [at, place + 1] }
      events.push(sighting(entry, batch.processed))
    }
  }
  const next = positions[BATCHES_A_PAGE]
  return { events, before: next === undefined ? null : [next, Number.MAX_SAFE_INTEGER] }
}

/** `offset 0` keeps each search apart from the limit, for which the planner would walk the whole journal backwards. */
async function findBatches(
  sql: Sql,
  consumerId: number,
  keys: readonly string[],
  last: number,
): Promise<number[]> {
  const among = async (batches: string) => {
    const rows = await sql.query<{ position: number }>(
      `select position::float8 from (${batches} offset 0) found order by found.position desc limit ${BATCHES_A_PAGE + 1}`,
      [consumerId, last, keys.map(keyHash)],
    )
    return rows.map(({ position }) => position)
  }
  const earlier = 'from evenkeel.journal where consumer_id = $1 and position <= $2'
  const recent = await among(
    `select position from (select * ${earlier} order by position desc limit ${RECENT_BATCHES}) recent where key_hashes && $3::int[]`,
  )
  return recent.length > BATCHES_A_PAGE
    ? recent
    : among(`select position ${earlier} and key_hashes && $3::int[]`)
}

/** Undefined if the consumer has it neither waiting nor in its journal, as when it was stale. */
export async function sightingOfEvent(
  sql: Sql,
  consumerId: number,
  identity: string,
  { source, id }: EventIdentity,
): Promise<Sighting | undefined> {
  const [waiting] = await sql<{ stream: string; key: string } & LogRecord>`
    select stream, key, record as value, ingested_micros::float8 as "ingestedMicros"
    from evenkeel.waiting where identity = ${identity} and consumer_id = ${consumerId}`
  if (waiting) return sighting({ ...waiting, record: waiting, refusal: undefined, ignored: false }, undefined)

  const [claim] = await sql<{ batch: string }>`
    select batch from evenkeel.inbox where identity = ${identity} and consumer_id = ${consumerId}`
  const [batch] = claim ? await readBatch(sql, consumerId, 'batch', claim.batch) : []
  const entry = (batch ? unpackEntries(batch.entries) : []).find(({ record }) => {
    const envelope = parseEnvelope(record.value)
    return envelope.id === id && envelope.source === source
  })
  return entry && sighting(entry, batch?.processed)
}

function readBatch(
  sql: Sql,
  consumerId: number,
  by: 'position' | 'batch',
  number: number | string,
): Promise<Batch[]> {
  return sql.query(
    `select (extract(epoch from processed_at) * 1000000)::float8 as processed, entries
     from evenkeel.journal where consumer_id = $1 and ${by} = $2`,
    [consumerId, number],
  )
}

function sighting(
  { stream, key, record, refusal, ignored }: JournalEntry,
  processed: number | undefined,
): Sighting {
  const { source, id, type, version, epoch, timeMicros } = parseEnvelope(record.value)
  return {
    stream,
    key,
    source,
    id,
    type,
    version: version === undefined ? null : jsonVersion(version),
    epoch: version === undefined ? null : jsonVersion(epoch),
    time: timeMicros === undefined ? null : formatTime(timeMicros),
    ingestedAt: formatTime(record.ingestedMicros),
    processedAt: processed === undefined ? null : formatTime(processed),
    refusal: refusal ?? null,
    ignored,
    event: record.value.toString(),
  }
}
