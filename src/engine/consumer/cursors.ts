import type { Sql } from '../database/database.js'
import type { Cursor } from '../ordering/steps.js'
import { storedVersion, type Version, versionName } from '../ordering/version.js'
import { nameOf, type QueueName } from '../parking/queue.js'

export interface MovedCursor extends QueueName {
  cursor: Cursor
}

export interface KeyVersion extends QueueName {
  version: Version
  fingerprint: string
}

interface CursorRow extends QueueName {
  epoch: string | null
  version: string | null
  newest: number | null
  unseen: string[] | null
}

/** The cursors that exist, by `nameOf`. */
export async function readCursors(
  sql: Sql,
  consumerId: number,
  names: readonly QueueName[],
): Promise<Map<string, Cursor>> {
  if (names.length === 0) return new Map()
  const rows = await sql<CursorRow>`
    select c.stream, c.key, epoch::text, version::text, newest_micros::float8 as newest, unseen::text[]
    from unnest(${names.map(({ stream }) => stream)}::text[], ${names.map(({ key }) => key)}::text[]) as w (stream, key),
    lateral (select * from evenkeel.cursors where (consumer_id, key, stream) = (${consumerId}, w.key, w.stream) offset 0) c`
  return new Map(rows.map((row) => [nameOf(row), cursorOf(row)]))
}

function cursorOf({ epoch, version, newest, unseen }: CursorRow): Cursor {
  const ends = (unseen ?? []).map(BigInt)
  return {
    last: storedVersion(epoch, version),
    newestMicros: newest ?? undefined,
    unseen: ends.flatMap((from, at) => (at % 2 === 0 ? [[from, ends[at + 1] as bigint] as const] : [])),
  }
}

export async function writeCursors(
  sql: Sql,
  consumerId: number,
  moved: readonly MovedCursor[],
): Promise<void> {
  if (moved.length === 0) return
  await sql`
    insert into evenkeel.cursors (consumer_id, stream, key, epoch, version, newest_micros, unseen)
    select ${consumerId}, stream, key, epoch, version, newest, unseen::bigint[] from unnest(
      ${moved.map(({ stream }) => stream)}::text[],
      ${moved.map(({ key }) => key)}::text[],
      ${moved.map(({ cursor }) => cursor.last?.epoch.toString())}::bigint[],
      ${moved.map(({ cursor }) => cursor.last?.number.toString())}::bigint[],
      ${moved.map(({ cursor }) => cursor.newestMicros)}::bigint[],
      ${moved.map(({ cursor }) => (cursor.unseen?.length ? `{${cursor.unseen.flat()}}` : null))}::text[]
    ) as given (stream, key, epoch, version, newest, unseen)
    on conflict (consumer_id, key, stream) do update
    set (epoch, version, newest_micros, unseen) = (excluded.epoch, excluded.version, excluded.newest_micros, excluded.unseen)`
}

/** What these versions hold where they are applied or, with `alsoEarly`, parked. By `nameOf`, then `versionName`. */
export async function readTaken(
  sql: Sql,
  consumerId: number,
  wanted: readonly KeyVersion[],
  alsoEarly: boolean,
): Promise<Map<string, Map<string, string>>> {
  const taken = new Map<string, Map<string, string>>()
  if (wanted.length === 0) return taken
  const [streams, keys, epochs, numbers] = columnsOf(wanted)
  const rows = await sql<{ place: number; fingerprint: string }>`
    select place::int, replace(fingerprint::text, '-', '') as fingerprint
    from unnest(${streams}::text[], ${keys}::text[], ${epochs}::bigint[], ${numbers}::bigint[])
      with ordinality as w (stream, key, epoch, version, place),
    lateral (
      select fingerprint from evenkeel.versions
      where (consumer_id, key, stream, epoch, version) = (${consumerId}, w.key, w.stream, w.epoch, w.version)
      union all
      select fingerprint from evenkeel.waiting
      where (consumer_id, key, stream, epoch, version) = (${consumerId}, w.key, w.stream, w.epoch, w.version)
        and early and ${alsoEarly}
      limit 1
    ) found`
  for (const { place, fingerprint } of rows) {
    const asked = wanted[place - 1] as KeyVersion
    const ofKey = taken.get(nameOf(asked)) ?? new Map<string, string>()
    taken.set(nameOf(asked), ofKey.set(versionName(asked.version), fingerprint))
  }
  return taken
}

/** A version comes twice only while it is not enforced. Then the later content stands. */
export async function recordVersions(
  sql: Sql,
  consumerId: number,
  applied: readonly KeyVersion[],
): Promise<void> {
  if (applied.length === 0) return
  const [streams, keys, epochs, numbers] = columnsOf(applied)
  await sql`
    insert into evenkeel.versions (consumer_id, stream, key, epoch, version, fingerprint)
    select distinct on (key, stream, epoch, version) ${consumerId}::int, stream, key, epoch, version, fingerprint
    from unnest(
      ${streams}::text[], ${keys}::text[], ${epochs}::bigint[], ${numbers}::bigint[],
      ${applied.map(({ fingerprint }) => fingerprint)}::uuid[]
    ) with ordinality as given (stream, key, epoch, version, fingerprint, place)
    order by key, stream, epoch, version, place desc
    on conflict (consumer_id, key, stream, epoch, version) do update set fingerprint = excluded.fingerprint`
}

export function columnsOf(versions: readonly (QueueName & { version: Version })[]): string[][] {
  return [
    versions.map(({ stream }) => stream),
    versions.map(({ key }) => key),
    versions.map(({ version }) => String(version.epoch)),
    versions.map(({ version }) => String(version.number)),
  ]
}
