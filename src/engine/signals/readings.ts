import { readPositions } from '../consumer/positions.js'
import type { Registered } from '../consumer/registration.js'
import { ONE_MOMENT, onlyRow, type Sql } from '../database/database.js'
import type { Store } from '../database/store.js'
import { type Log, offsetsOf, type Position } from '../log/log.js'
import { type Delays, readDelays } from './delays.js'

export type Counts = Record<
  'applied' | 'refused' | 'repeats' | 'conflicts' | 'stale' | 'discarded' | 'deadLetters' | 'filtered',
  number
>

/** A consumer's meters. They are the store's, so every process reads the same, and only `lag` ever falls. */
export interface Reading extends Counts {
  consumer: string
  lag: number
  /** Events that came before their turn, and were parked for a gap. */
  gaps: number
  /** From occurred to ingested, of the events that had a `time`. */
  toIngested: Delays
  /** From ingested to processed, with any time spent parked. */
  toProcessed: Delays
}

/** Cheap enough to take every few seconds: it costs the same however much is stored, or parked for an operator. */
export async function takeReadings(
  store: Store,
  log: Log,
  consumers: readonly Registered[],
): Promise<Reading[]> {
  const { positions, meters } = await store.transaction(async (sql) => {
    const meters = []
    for (const registered of consumers) meters.push({ registered, ...(await readMeters(sql, registered)) })
    return { meters, positions: await readPositions(sql, consumers) }
  }, ONE_MOMENT)
  const ends = await log.ends()
  return meters.map(({ registered, throttled, ...rest }) => ({
    consumer: registered.name,
    lag: throttled + countUnread(registered, positions, ends),
    ...rest,
  }))
}

export function countUnread(
  { id, streams }: Registered,
  positions: readonly (Position & { consumerId: number })[],
  ends: readonly Position[],
): number {
  const read = offsetsOf(positions.filter(({ consumerId }) => consumerId === id))
  // A position beyond the end has to go back, since the broker has lost records. How far is not known yet.
  return ends
    .filter(({ stream }) => streams.includes(stream))
    .reduce((sum, end) => sum + (read(end) > end.offset ? 1 : end.offset - read(end)), 0)
}

export async function readCounts(sql: Sql, consumerId: number): Promise<Counts> {
  return onlyRow(
    await sql<Counts>`
      select applied::float8, refused::float8, repeats::float8, conflicts::float8, stale::float8, discarded::float8,
             dead_letters::float8 as "deadLetters", filtered::float8
      from evenkeel.consumers where id = ${consumerId}`,
  )
}

type Meters = Omit<Reading, 'consumer' | 'lag'> & { throttled: number }

async function readMeters(sql: Sql, { id, streams }: Registered): Promise<Meters> {
  const { ingested, processed, ...rest } = onlyRow(
    await sql<{ gaps: number; throttled: number; ingested: number[] | null; processed: number[] | null }>`
      select gaps::float8, to_ingested as ingested, to_processed as processed, (
        select coalesce(sum(waiting), 0)::float8 from evenkeel.queues
        where reason = 'throttled' and consumer_id = ${id} and stream = any(${streams}::text[])
      ) as throttled
      from evenkeel.consumers where id = ${id}`,
  )
  const counts = await readCounts(sql, id)
  return { ...counts, ...rest, toIngested: readDelays(ingested), toProcessed: readDelays(processed) }
}
