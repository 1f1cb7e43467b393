// One consumer through the steps of docs/rollout.md. MODE says how far it has come.

import { defineApp, defineConsumer, defineStream } from 'evenkeel'
import { z } from 'zod'

const mode = process.env.MODE ?? 'observe'

const parcels = defineStream({
  name: 'parcels',
  ordering: 'version',
  events: { ParcelMoved: z.object({ status: z.string() }) },
})

const table = 'create table parcels (id text primary key, status text not null)'

async function handle({ key, data }, { sql }) {
  await sql`insert into parcels values (${key}, ${data.status}) on conflict (id) do update set status = excluded.status`
}

const tracker = defineConsumer({
  name: 'tracker',
  streams: [parcels],
  mode,
  migrations: [{ number: 1, name: 'parcels', olderCode: 'incompatible', sql: table }],
  // While it observes, your present consumer still does the work.
  handle: mode === 'observe' ? undefined : handle,
})

export default defineApp({ consumers: [tracker] })
