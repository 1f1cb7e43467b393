// A consumer whose rows depend on every event of their key, and on the order of those.

import { defineApp, defineConsumer, refuse } from 'evenkeel'
import { notes } from './notes-app.mjs'

export const SUMS = 'create table sums (key text primary key, total numeric not null, trail text not null)'
export const sumsMigrations = [{ number: 1, name: 'sums', olderCode: 'incompatible', sql: SUMS }]

/** `worth` says what an event adds, and may throw. Each event is also an effect named `tell`. */
export function sumsApp({ worth = (event) => event.data.n, tell = () => {}, ...overrides } = {}) {
  const consumer = defineConsumer({
    name: 'notes',
    streams: [notes],
    migrations: sumsMigrations,
    async handle(event, context) {
      const { key, data } = event
      if (data.refuse) return refuse(data.refuse)
      const added = await worth(event, context)
      await context.sql`
        insert into sums (key, total, trail) values (${key}, ${added}, ${data.n})
        on conflict (key) do update set total = sums.total + excluded.total, trail = sums.trail || ' ' || excluded.trail`
      context.effect('tell', `n${data.n}`, data.n)
    },
    ...overrides,
  })
  return defineApp({ consumers: [consumer], effects: { tell } })
}

/** Each key's total, as an outside reader sees it. */
export async function totals(engine, table = `evenkeel_${engine.app.consumers[0].name}.sums`) {
  const rows = await engine.read(engine.app.consumers[0], (sql) =>
    sql.query(`select key, total::float8 from ${table}`),
  )
  return Object.fromEntries(rows.map(({ key, total }) => [key, total]))
}
