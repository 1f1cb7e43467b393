// The engine inside your own process, on your pool, writing to your tables through Drizzle:
// DATABASE_URL=postgres://... node examples/own-process.js

import { eq } from 'drizzle-orm'
import { drizzle } from 'drizzle-orm/node-postgres'
import { pgTable, text } from 'drizzle-orm/pg-core'
import { defineApp, defineConsumer, defineStream, refuse, startEngine } from 'evenkeel'
import pg from 'pg'
import { z } from 'zod'

if (!process.env.DATABASE_URL)
  throw new Error('Set DATABASE_URL to a PostgreSQL database that may be written to.')

// What your service has already: a pool, and a table in `public`.
const pool = new pg.Pool({ connectionString: process.env.DATABASE_URL })
pool.on('error', (error) => console.error(`An idle connection failed: ${error.message}`))
await pool.query('create table if not exists example_parcels (id text primary key, status text not null)')
const parcels = pgTable('example_parcels', { id: text().primaryKey(), status: text().notNull() })

const tracking = defineStream({
  name: 'tracking',
  ordering: 'version',
  events: { ParcelBooked: z.object({}), ParcelMoved: z.object({ status: z.string() }) },
})

// It has no migrations, so it writes to the tables that are there.
const tracker = defineConsumer({
  name: 'tracker',
  streams: [tracking],

  async handle(event, { client }) {
    // On `client`, not on the pool: only then do the writes commit with the inbox.
    const db = drizzle({ client })
    if (event.type === 'ParcelBooked') {
      await db.insert(parcels).values({ id: event.key, status: 'booked' })
      return
    }
    const moved = await db.update(parcels).set(event.data).where(eq(parcels.id, event.key)).returning()
    if (moved.length === 0) return refuse('unknown-parcel')
  },
})

const engine = await startEngine(defineApp({ consumers: [tracker] }), { pool })

const [booked, collected, delivered] = [
  { type: 'ParcelBooked' },
  { type: 'ParcelMoved', data: { status: 'collected' } },
  { type: 'ParcelMoved', data: { status: 'delivered' } },
].map((event, index) => ({
  source: '/courier',
  id: `P1-${index + 1}`,
  subject: 'P1',
  aggregateversion: index + 1,
  ...event,
}))

await engine.publish([delivered, booked, booked, collected], { waitMs: 10_000 })
console.log(await drizzle({ client: pool }).select().from(parcels)) // delivered, not collected

await engine.stop()
await pool.end()
