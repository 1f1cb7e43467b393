// A consumer that writes down every call of its handler, so that a loss, a double or a wrong order shows.

import { defineApp, defineConsumer, defineStream, refuse } from 'evenkeel'
import { z } from 'zod'

export function notesStream(overrides = {}) {
  return defineStream({
    name: 'notes',
    ordering: 'arrival',
    partitions: 4,
    events: { Noted: z.looseObject({ n: z.number(), refuse: z.string().optional() }) },
    ...overrides,
  })
}

export const notes = notesStream()

export const migrations = [
  {
    number: 1,
    name: 'seen',
    olderCode: 'incompatible',
    sql: 'create table seen (turn serial, key text, n integer)',
  },
]

/** `after` runs once the event is written, still inside its transaction. */
export function notesApp(after = () => {}, { onAlert, effects, ...overrides } = {}) {
  const consumer = defineConsumer({
    name: 'notes',
    streams: [notes],
    migrations,
    async handle(event, context) {
      if (event.data.refuse) return refuse(event.data.refuse)
      await context.sql`insert into seen (key, n) values (${event.key}, ${event.data.n})`
      await after(event, context)
    },
    ...overrides,
  })
  return defineApp({ consumers: [consumer], onAlert, effects })
}

export function note(n, key = 'a', more = {}) {
  return { source: '/test', id: `note-${n}`, type: 'Noted', subject: key, data: { n }, ...more }
}

/** The same on a stream that is ordered by version. */
export function versionedApp(stream = {}, after = undefined, overrides = {}) {
  return notesApp(after, { streams: [notesStream({ ordering: 'version', ...stream })], ...overrides })
}

/** Version `v` of a key, whose number is `v` too. */
export function version(v, key = 'a', more = {}) {
  return note(Number(v), key, { id: `${key}-${v}`, aggregateversion: v, ...more })
}

/** Consumer options that leave a failed event to an operator at once. */
export const ONCE = { retry: { attempts: 1 } }

/** Each result as `status` or `status:reason`. */
export const statuses = (results) =>
  results.map(({ status, reason }) => (reason ? `${status}:${reason}` : status))

/** Publishes events, and says what became of each. */
export async function send(engine, ...events) {
  return statuses(await engine.publish(events, { waitMs: 60_000 }))
}

/** Throws if the wait runs out, so that a slow run is not mistaken for lost events. */
export async function caughtUp(engine) {
  if (!(await engine.catchUp({ waitMs: 60_000 }))) throw new Error('The engine did not catch up in 60 s.')
}

export async function outcome(engine, event) {
  return statuses([await engine.outcome(event)])[0]
}

/** An operator's decision about one key, once the key has had its turn. */
export async function decide(engine, action, key = 'a', more = {}) {
  const answer = await engine.parked.decide(action, { consumer: 'notes', key, by: 'test', ...more })
  await caughtUp(engine)
  return answer
}

/** The numbers that were applied, in the order applied. */
export async function seen(engine, key) {
  const rows = await engine.read(
    engine.app.consumers[0],
    (sql) => sql`select n from seen where ${key}::text is null or key = ${key} order by turn`,
  )
  return rows.map(({ n }) => n)
}

export const range = (count, from = 0) => Array.from({ length: count }, (_, index) => from + index)
export const someNotes = (count, from) => range(count, from).map((n) => note(n))
export const sorted = (numbers) => numbers.toSorted((a, b) => a - b)
