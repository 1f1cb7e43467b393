import pg from 'pg'
import { onlyRow, type Sql } from '../database/database.js'
import { pendingMigrations, runMigrations } from '../database/migrate.js'
import type { Scope } from '../database/store.js'
import type { Partition } from '../log/log.js'
import type { Consumer } from './consumer.js'
import { createPositions } from './positions.js'
import { attachViews, detachViews } from './views.js'

/** A consumer as a store knows it. */
export interface Registered extends Scope {
  consumer: Consumer
  streams: readonly string[]
}

/** Makes the store ready for a consumer, and names the migrations that it ran. */
export async function register(
  sql: Sql,
  consumer: Consumer,
  partitions: readonly Partition[],
  mayUpgrade: boolean,
): Promise<{ registered: Registered; migrated: string[] }> {
  const { name, migrations = [] } = consumer
  const streams = consumer.streams.map((stream) => stream.name)
  await sql`
    insert into evenkeel.consumers (name) select ${name}
    where not exists (select from evenkeel.consumers where name = ${name})`
  const { id, live_schema } = onlyRow(
    await sql<{
      id: number
      live_schema: string | null
    }>`select id, live_schema from evenkeel.consumers where name = ${name}`,
  )
  await createPositions(
    sql,
    id,
    partitions.filter(({ stream }) => streams.includes(stream)),
  )

  // No consumer's name has a double underscore, so a generation cannot be taken for another's views.
  const viewSchema = `evenkeel_${name}`
  const target = { schema: live_schema ?? `${viewSchema}__1`, owner: `consumer ${name}`, migrations }
  const pending = await pendingMigrations(sql, target, mayUpgrade)
  if (pending.length > 0) {
    await sql`select evenkeel.hold(${id}, true)`
    if (!live_schema) {
      await sql.query(`create schema ${pg.escapeIdentifier(target.schema)}`)
      await sql`update evenkeel.consumers set live_schema = ${target.schema} where id = ${id}`
    }
    await sql`select evenkeel.use_schema(${target.schema})`
    await detachViews(sql, viewSchema)
    await runMigrations(sql, target, pending)
    await attachViews(sql, viewSchema, target.schema)
  }
  return {
    registered: { id, name, version: migrations.length, consumer, streams },
    migrated: pending.map((migration) => `${name} ${migration.number} ${migration.name}`),
  }
}
