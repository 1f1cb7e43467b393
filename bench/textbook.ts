import { crc32 } from 'node:zlib'
import pg from 'pg'
import { query } from '../scripts/postgres.js'
import type { Contestant } from './contestant.js'

const CONNECTIONS = 8

/**
 * What a team would write: a transaction for each event, with an inbox, on 8 connections. In its
 * favour, its log is in memory, its statements are prepared, and it validates nothing.
 */
export const textbook: Contestant = {
  name: 'Textbook consumer',
  levelsTable: 'levels',

  async prepare(url, { records }) {
    await query(
      url,
      `create table inbox (source text, id text, primary key (source, id));
       create table movements (sku text, branch text, delta numeric, occurred_at timestamptz, source text, id text);
       create index on movements (sku, branch, occurred_at);
       create table levels (sku text, branch text, on_hand numeric not null, primary key (sku, branch))`,
    )
    const lanes = Array.from({ length: CONNECTIONS }, (_, lane) => ({
      client: new pg.Client(url),
      log: records.filter(({ key }) => crc32(key) % CONNECTIONS === lane),
    }))
    await Promise.all(lanes.map(({ client }) => client.connect()))
    return {
      async drain() {
        await Promise.all(
          lanes.map(async ({ client, log }) => {
            for (const { json } of log) await applyOne(client, json)
          }),
        )
      },
      async close() {
        await Promise.all(lanes.map(({ client }) => client.end()))
      },
    }
  },
}

async function applyOne(client: pg.Client, json: string): Promise<void> {
  const { source, id, subject, time, data } = JSON.parse(json) as Record<
    'source' | 'id' | 'subject' | 'time',
    string
  > & {
    data: { branch: string; delta: number }
  }
  await client.query('begin')
  const claim = await client.query({
    name: 'claim',
    text: 'insert into inbox values ($1, $2) on conflict do nothing',
    values: [source, id],
  })
  if (claim.rowCount === 1) {
    await client.query({
      name: 'movement',
      text: 'insert into movements values ($1, $2, $3, $4, $5, $6)',
      values: [subject, data.branch, data.delta, time, source, id],
    })
    await client.query({
      name: 'level',
      text: 'insert into levels values ($1, $2, $3) on conflict (sku, branch) do update set on_hand = levels.on_hand + $3',
      values: [subject, data.branch, data.delta],
    })
  }
  await client.query('commit')
}
