import { crc32 } from 'node:zlib'
import pg from 'pg'
import type { Sent, Workload } from '../workloads.js'
import type { Contestant } from './contestant.js'
import { createTables, type Execute, readResults, SUBJECTS } from './tables.js'

export const CONNECTIONS = 8

/**
 * What a team would write: a transaction for each event, with an inbox, on 8 connections.
 * In its favour, its statements are prepared, and it validates nothing.
 */
export const textbook: Contestant = inLanes(
  'Textbook consumer',
  CONNECTIONS,
  async (client, log, subject) => {
    for (const json of log) await applyOnce(client, JSON.parse(json), SUBJECTS[subject].applyOne)
  },
)

/** A consumer whose log is in memory, with each key on one of its connections. */
export function inLanes(
  name: string,
  connections: number,
  consume: (client: pg.Client, log: string[], subject: Workload['subject']) => Promise<void>,
): Contestant {
  return {
    name,
    async prepare({ database }, subject, events) {
      await createTables(database, subject)
      const lanes = Array.from({ length: connections }, () => ({
        client: new pg.Client(database),
        log: [] as string[],
      }))
      for (const event of events) lanes[crc32(event.subject) % connections]?.log.push(JSON.stringify(event))
      await Promise.all(lanes.map(({ client }) => client.connect()))
      return {
        async work() {
          await Promise.all(lanes.map(({ client, log }) => consume(client, log, subject)))
        },
        async finish() {
          await Promise.all(lanes.map(({ client }) => client.end()))
          return readResults(database, subject)
        },
      }
    },
  }
}

const statementNames = new Map<string, string>()

/** One event's transaction, which applies it unless the inbox has it. */
export async function applyOnce<Event extends Sent>(
  client: pg.ClientBase,
  event: Event,
  apply: (execute: Execute, event: Event) => Promise<unknown>,
): Promise<void> {
  function execute(text: string, values: unknown[]): Promise<pg.QueryResult> {
    if (!statementNames.has(text)) statementNames.set(text, `s${statementNames.size}`)
    return client.query({ name: statementNames.get(text), text, values })
  }
  await client.query('begin')
  const claim = await execute('insert into inbox values ($1, $2) on conflict do nothing', [
    event.source,
    event.id,
  ])
  if (claim.rowCount === 1) await apply(execute, event)
  await client.query('commit')
}
