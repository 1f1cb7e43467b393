import type { Sql } from '../database/database.js'
import type { Identified } from '../event/reading.js'
import { describeEvent, quote } from '../event/text.js'
import type { SeenBefore } from '../ordering/repeats.js'
import type { Mode } from './consumer.js'
import type { Pending } from './pending.js'

export const FINDINGS = [
  'missing-id',
  'missing-version',
  'missing-time',
  'repeat',
  'conflict',
  'gap',
  'stale',
  'reset',
  'invalid',
] as const

/** How often a consumer that does not enforce yet met something that `enforce` would act on. */
export interface Finding {
  stream: string
  kind: (typeof FINDINGS)[number]
  count: number
  /** The latest such event. */
  example: string
}

export interface Noticed {
  kind: Finding['kind']
  event: Identified
}

export function findingOf(kind: Finding['kind'], event: Identified): Noticed {
  return { kind, event }
}

export function findingsOnAdmission(
  mode: Mode,
  admitted: readonly Pending[],
  seen: SeenBefore<Identified>,
): Noticed[] {
  if (mode === 'enforce') return []
  const missing = admitted.filter(({ repeated }) => !repeated).flatMap(missingMetadata)
  if (mode === 'deduplicate') return missing
  return [
    ...missing,
    ...seen.repeats.map((event) => findingOf('repeat', event)),
    ...seen.conflicts.map((event) => findingOf('conflict', event)),
  ]
}

function missingMetadata(event: Identified): Noticed[] {
  const { stream, envelope } = event
  const needsTime = stream.by === 'occurred' || stream.requireTime.includes(envelope.type)
  const lacks: [Finding['kind'], boolean][] = [
    ['missing-id', envelope.id === ''],
    ['missing-version', stream.ordering === 'version' && envelope.version === undefined],
    ['missing-time', needsTime && envelope.timeMicros === undefined],
  ]
  return lacks.filter(([, lacking]) => lacking).map(([kind]) => findingOf(kind, event))
}

/** Call it with the consumer's row locked, which keeps two batches from deadlocking here. */
export async function addFindings(sql: Sql, consumerId: number, noticed: readonly Noticed[]): Promise<void> {
  const sums = new Map<string, Noticed & { count: number }>()
  for (const { kind, event } of noticed) {
    const name = `${event.stream.name} ${kind}`
    sums.set(name, { kind, event, count: (sums.get(name)?.count ?? 0) + 1 })
  }
  if (sums.size === 0) return
  const rows = [...sums.values()]
  await sql`
    insert into evenkeel.findings as f (consumer_id, stream, kind, count, example)
    select ${consumerId}, * from unnest(
      ${rows.map(({ event }) => event.stream.name)}::text[],
      ${rows.map(({ kind }) => kind)}::text[],
      ${rows.map(({ count }) => count)}::bigint[],
      ${rows.map(({ event }) => `${describeEvent(event.envelope)} for ${quote(event.key)}`)}::text[]
    )
    on conflict (consumer_id, stream, kind) do update set count = f.count + excluded.count, example = excluded.example`
}

export function readFindings(sql: Sql, consumerId: number): Promise<Finding[]> {
  return sql<Finding>`
    select stream, kind, count::float8, example from evenkeel.findings
    where consumer_id = ${consumerId} order by stream, kind`
}

/** How many events a consumer has let into its journal that `enforce` would have left out, or held for a missing one. */
export async function countUnenforced(sql: Sql, consumerId: number): Promise<number> {
  const findings = await readFindings(sql, consumerId)
  return findings.reduce(
    (sum, { kind, count }) => sum + (kind.startsWith('missing') || kind === 'invalid' ? 0 : count),
    0,
  )
}
