// A consumer that writes down every call of its handler, so that a loss, a double or a wrong order shows.

import { defineApp, defineConsumer, defineStream, refuse } from 'evenkeel'
import { z } from 'zod'

export const notes = defineStream({
  name: 'notes',
  ordering: 'arrival',
  partitions: 4,
  events: { Noted: z.looseObject({ n: z.number(), refuse: z.string().optional() }) },
})

export const migrations = [
  {
    number: 1,
    name: 'seen',
    olderCode: 'incompatible',
    sql: 'create table seen (turn serial, key text, n integer)',
  },
]

/** `after` runs once the event is written, still inside its transaction. */
export function notesApp(after = () => {}, overrides = {}) {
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
  return defineApp({ consumers: [consumer] })
}

export function note(n, key = 'a', more = {}) {
  return { source: '/test', id: `note-${n}`, type: 'Noted', subject: key, data: { n }, ...more }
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
export const sorted = (numbers) => numbers.toSorted((a, b) => a - b)
