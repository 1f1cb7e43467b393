import pg from 'pg'
import type { App } from '../app.js'
import { onlyRow, type Sql } from '../database/database.js'
import { pendingMigrations, runMigrations } from '../database/migrate.js'
import type { Scope } from '../database/store.js'
import { EvenkeelError } from '../errors.js'
import type { Stream } from '../event/stream.js'
import { quote } from '../event/text.js'
import type { Consumer } from './consumer.js'
import { readPositions } from './positions.js'
import { attachViews, detachViews, generationOf, viewSchemaOf } from './views.js'

/** A consumer as a store knows it. */
export interface Registered extends Scope {
  app: App
  consumer: Consumer
  streams: readonly string[]
  /** Tells it from a consumer of the same name in another store. */
  token: string
}

/** Undefined for a stream that the consumer does not read. It can have queues in such a one. */
export function streamOf({ consumer }: Registered, name: string): Stream | undefined {
  return consumer.streams.find((stream) => stream.name === name)
}

export function findConsumer(consumers: readonly Registered[], wanted: Consumer | string): Registered {
  const name = typeof wanted === 'string' ? wanted : wanted?.name
  const registered = consumers.find((one) => one.name === name)
  if (registered) return registered
  const known = consumers.map((one) => one.name).join(', ')
  throw new EvenkeelError('unknown-consumer', `This app has no consumer named ${quote(name)}, only ${known}.`)
}

/** The generation that holds a consumer's own tables, if it has any. */
export async function readLiveSchema(sql: Sql, id: number): Promise<string | null> {
  return onlyRow(
    await sql<{
      schema: string | null
    }>`select live_schema as schema from evenkeel.consumers where id = ${id}`,
  ).schema
}

/** The store's consumers that this app lacks. Without `share`, it throws rather than add this app's beside them. */
export async function findOthers(
  sql: Sql,
  consumers: readonly Consumer[],
  share: boolean,
): Promise<string[]> {
  const rows = await sql<{ name: string }>`select name from evenkeel.consumers order by name`
  const stored = rows.map(({ name }) => name)
  const others = stored.filter((name) => !consumers.some((own) => own.name === name))
  if (share || others.length === 0 || consumers.every(({ name }) => stored.includes(name))) return others
  throw new EvenkeelError(
    'database-unsuitable',
    `This store is that of another app, with the consumers ${stored.join(', ')}. Name that app with --app. To have both apps share it, run "evenkeel migrate".`,
  )
}

/** Makes the store ready for a consumer, and names the migrations that it ran. */
export async function register(
  sql: Sql,
  app: App,
  consumer: Consumer,
  { upgrade, replayOnly }: { upgrade: boolean; replayOnly: boolean },
): Promise<{ registered: Registered; migrated: string[] }> {
  const { name, migrations = [] } = consumer
  const streams = consumer.streams.map((stream) => stream.name)
  await sql`
    insert into evenkeel.consumers (name) select ${name}
    where not exists (select from evenkeel.consumers where name = ${name})`
  const { id, token, live_schema } = onlyRow(
    await sql<{
      id: number
      token: string
      live_schema: string | null
    }>`select id, token, live_schema from evenkeel.consumers where name = ${name}`,
  )

  const viewSchema = viewSchemaOf(name)
  const target = { schema: live_schema ?? generationOf(name, 1), owner: `consumer ${name}`, migrations }
  // New code may be tried beside the old, whose tables must stay as they are.
  const untouchable = replayOnly && (live_schema !== null || (await readPositions(sql, [{ id }])).length > 0)
  const pending = untouchable ? [] : await pendingMigrations(sql, target, upgrade)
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
    registered: {
      id,
      token,
      name,
      version: replayOnly ? undefined : migrations.length,
      app,
      consumer,
      streams,
    },
    migrated: pending.map((migration) => `${name} ${migration.number} ${migration.name}`),
  }
}
