import { defineApp, defineConsumer, defineStream } from 'evenkeel'
import { z } from 'zod'

const steps = defineStream({
  name: 'steps',
  ordering: 'version',
  events: { Stepped: z.object({ poison: z.boolean().optional() }) },
})

/** The handler is as cheap as can be, so that any cost of the parked keys shows. */
const counter = defineConsumer({
  name: 'counter',
  streams: [steps],
  retry: { attempts: 1 },
  migrations: [
    {
      number: 1,
      name: 'counts',
      olderCode: 'incompatible',
      sql: 'create table counts (key text primary key, steps int)',
    },
  ],
  async handleBatch(events, { sql }) {
    if (events.some(({ data }) => data.poison)) throw new Error('poison')
    await sql`
      insert into counts select key, count(*) from unnest(${events.map(({ key }) => key)}::text[]) as key group by key
      on conflict (key) do update set steps = counts.steps + excluded.steps`
  },
})

export const app = defineApp({ consumers: [counter] })
