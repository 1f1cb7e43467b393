import type { App } from '../app.js'
import type { Sql } from '../database/database.js'
import { identityHash } from '../event/fingerprint.js'
import type { Trace } from '../event/trace.js'
import { publicationName } from './publications.js'

/** An effect on its way into the outbox. */
export interface Declared {
  name: string
  businessKey: string
  /** Whose order it keeps. */
  key: string | null
  /** For an event, its own key. The log keeps no order between two of those, so they need not wait for each other. */
  subject?: string
  /** As JSON. */
  payload: string
  atMicros?: number
  /** That of the event behind it. */
  trace?: Trace
  /** For an event that is to be given the next version of its subject: in which epoch. */
  countedIn?: bigint
}

export interface Queued {
  /** Its place among those given, from 0. */
  index: number
  version: string | null
}

/** The `consumer_id` of what a producer publishes. */
export const PRODUCER = 0

/** The `consumer_id`s whose effects an app with these consumers delivers. */
export function ownerIds(consumers: readonly { id: number }[]): number[] {
  return [PRODUCER, ...consumers.map(({ id }) => id)]
}

/**
 * Queues each effect that is wanted and whose business key is new, and returns those. It writes in one statement, so no version
 * is given out without its event, whatever a producer does about transactions.
 */
export async function queueEffects(
  sql: Sql,
  app: App,
  consumerId: number,
  declared: readonly Declared[],
): Promise<Queued[]> {
  const unwanted = await findUnwanted(sql, app, declared)
  const places = [...declared.keys()].filter((place) => !unwanted.has(declared[place]?.name))
  const effects = places.map((place) => declared[place] as Declared)
  if (effects.length === 0) return []
  // Keys and counters are taken in order, or two transactions could deadlock.
  return sql<Queued>`
    with offered as (
      select distinct on (id) * from unnest(
        ${effects.map(({ name, businessKey }) => identityHash({ source: name, id: businessKey }))}::uuid[],
        ${effects.map(({ name }) => name)}::text[],
        ${effects.map(({ businessKey }) => businessKey)}::text[],
        ${effects.map(({ key }) => key)}::text[],
        ${effects.map(({ payload }) => payload)}::text[],
        ${effects.map(({ atMicros }) => atMicros)}::bigint[],
        ${effects.map(({ subject }) => subject)}::text[],
        ${effects.map(({ countedIn }) => countedIn?.toString())}::bigint[],
        ${effects.map((effect) => laneOf(consumerId, effect))}::uuid[],
        ${effects.map(({ trace }) => trace && JSON.stringify(trace))}::json[],
        ${places}::int[]
      ) as given (id, name, business_key, key, payload, at_micros, subject, epoch, lane, trace, place)
      order by id, place
    ), claimed as (
      insert into evenkeel.business_keys select id from offered order by id on conflict do nothing returning id
    ), fresh as (
      select * from offered where id in (select id from claimed)
    ), counted as (
      insert into evenkeel.given_versions as given (name, subject, epoch, last)
      select name, subject, epoch, count(*) from fresh where epoch is not null group by 1, 2, 3 order by 1, 2, 3
      on conflict (name, subject, epoch) do update set last = given.last + excluded.last
      returning *
    ), versioned as (
      select *, last + 1 - row_number() over (partition by name, subject, epoch order by place desc) as version
      from fresh left join counted using (name, subject, epoch)
    ), queued as (
      insert into evenkeel.effects (consumer_id, id, name, business_key, key, payload, version, lane, trace, since_micros, due_micros)
      select ${consumerId}::int, id, name, business_key, key, payload, version, lane, trace, due, due
      from versioned, greatest(at_micros, evenkeel.now_micros()) as due
      order by place
    )
    select place as index, version::text from versioned`
}

function laneOf(consumerId: number, { name, key, subject, atMicros }: Declared): string | undefined {
  if (key === null || atMicros !== undefined) return undefined
  return identityHash({ source: name, id: JSON.stringify([consumerId, key, subject]) })
}

/** The names among these that no process has been started to deliver. */
async function findUnwanted(
  sql: Sql,
  app: App,
  declared: readonly Declared[],
): Promise<Set<string | undefined>> {
  const optional = [...new Set(declared.map(({ name }) => name))].filter(
    (name) => app.effects.get(name) === null,
  )
  if (optional.length === 0) return new Set()
  const rows = await sql<{ name: string }>`
    select unnest(${optional}::text[]) as name except select name from evenkeel.effect_names where wanted`
  return new Set(rows.map(({ name }) => name))
}

/** Notes that the app delivers its effects. From then on they are queued by the processes that cannot, too. */
export async function wantEffects(sql: Sql, { effects, streams }: App): Promise<void> {
  const own = [...effects].flatMap(([name, effect]) => (effect ? name : []))
  const names = [...own, ...streams.map(({ name }) => publicationName(name))]
  await sql`
    insert into evenkeel.effect_names (name) select unnest(${names}::text[])
    except select name from evenkeel.effect_names where wanted
    on conflict (name) do update set wanted = true`
}
