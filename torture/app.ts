// The app under torture: the stock service, and two consumers that write down every call of their handlers.
// They have no constraint and no check of their own, so whatever the engine lets through shows.

import {
  type Consumer,
  defineApp,
  defineConsumer,
  defineStream,
  type Event,
  type Migration,
  type Sql,
} from 'evenkeel'
import type { Routes } from 'evenkeel/server'
import { z } from 'zod'
import { retailApi, retailApp } from '#dist/retail/app'

const numbered = z.object({ n: z.int() })

/** Each release has one more than the last. */
const migrations = Array.from({ length: Number(process.env.TORTURE_RELEASE ?? 1) }, (_, index): Migration => {
  const first =
    'create table calls (key text collate "C", turn integer, n integer); create index on calls (key, turn)'
  const sql = index === 0 ? first : `alter table calls add release_${index + 1} integer default ${index}`
  return { number: index + 1, name: 'calls', olderCode: 'compatible', sql }
})

async function writeDown(sql: Sql, { key, data }: Event<string, { n: number }>): Promise<void> {
  await sql`
    insert into calls (key, turn, n) select ${key}, coalesce(max(turn), 0) + 1, ${data.n} from calls where key = ${key}`
}

const trail = defineConsumer({
  name: 'trail',
  streams: [
    defineStream({ name: 'by-version', ordering: 'version', events: { ByVersion: numbered } }),
    defineStream({ name: 'by-arrival', ordering: 'arrival', events: { ByArrival: numbered } }),
    defineStream({ name: 'by-time', ordering: 'latest', by: 'occurred', events: { ByTime: numbered } }),
  ],
  migrations,
  async handle(event, { sql, effect }) {
    const { key, data, recorded } = event
    await writeDown(sql, event)
    if (data.n % 5 === 0) effect('webhook', `${key} ${data.n}`, { type: 'trail', data: { key, n: data.n } })
    // After the write, which must then be undone, while the key's later events wait for the retry.
    if (!recorded && Math.random() < 0.002) throw new Error('A passing failure')
  },
})

/** Its events have no id, so no inbox can help: only the fence keeps them from counting twice. */
const tally = defineConsumer({
  name: 'tally',
  mode: 'deduplicate',
  streams: [defineStream({ name: 'unnamed', ordering: 'arrival', events: { Unnamed: numbered } })],
  migrations,
  handle: (event, { sql }) => writeDown(sql, event),
})

export default defineApp({
  consumers: [...retailApp.consumers, trail, tally],
  effects: { webhook: null, email: null },
  onAlert: retailApp.onAlert,
})

export const routes: Routes = async (api, engine) => {
  await retailApi.routes(api, engine)
  const callsOf = (consumer: Consumer) =>
    engine.read(
      consumer,
      (sql) => sql`
        select key, array_agg(turn order by turn) as turns, array_agg(n order by turn) as numbers from calls group by key`,
    )
  api.get('/calls', async () => [...(await callsOf(trail)), ...(await callsOf(tally))])
}
