import { createRequire } from 'node:module'
import { pathToFileURL } from 'node:url'
import { query } from '../../scripts/postgres.js'
import { type Sent, targetOf } from '../workloads.js'
import type { Contestant } from './contestant.js'
import { columnsOf, createTables, type Execute, readResults, SUBJECTS } from './tables.js'

const QUEUE = 'events'
const WORKERS = 2
const WORK = { batchSize: 500, transactional: true, pollingIntervalSeconds: 0.5 }

/** As much of pg-boss as is used here. It is installed apart, so the project's types do not have it. */
interface Boss {
  on(event: 'error', listener: (error: Error) => void): void
  start(): Promise<unknown>
  stop(): Promise<unknown>
  createQueue(name: string, options: object): Promise<unknown>
  send(name: string, data: object, options: object): Promise<string | null>
  work(
    name: string,
    options: typeof WORK,
    handler: (jobs: { data: Sent }[], transaction: { executeSql: Execute }) => Promise<void>,
  ): Promise<string>
  notifyWorker(id: string): void
}

/**
 * pg-boss with `key_strict_fifo` and transactional batches. In its favour, its workers never rest while
 * they find work, nothing supervises them, and its key is the level: a batch has one job of a key at most.
 */
export const pgBoss: Contestant = {
  name: 'pg-boss',

  async prepare({ database }, subject, events) {
    await createTables(database, subject)
    const total = await enqueue(database, events)
    await query(database, 'vacuum analyze')
    const boss = await startBoss({ connectionString: database })
    let done = 0
    async function work(finished: () => void): Promise<void> {
      const id = await boss.work(QUEUE, WORK, async (jobs, transaction) => {
        const execute: Execute = (text, values) => transaction.executeSql(text, values)
        const fresh = await claim(
          execute,
          jobs.map(({ data }) => data),
        )
        if (fresh.length > 0) await SUBJECTS[subject].applyMany(execute, fresh)
        done += jobs.length
        if (done >= total) finished()
        else boss.notifyWorker(id)
      })
    }
    return {
      work: () =>
        new Promise((resolve, reject) => {
          for (let worker = 0; worker < WORKERS; worker++) work(resolve).catch(reject)
        }),
      async finish() {
        await boss.stop()
        return readResults(database, subject)
      },
    }
  },
}

/** One by one, because its bulk insert can reorder a key. This is not timed, and so waits for no disk. */
async function enqueue(connectionString: string, events: Iterable<Sent>): Promise<number> {
  const boss = await startBoss({ connectionString, options: '-c synchronous_commit=off' })
  await boss.createQueue(QUEUE, { policy: 'key_strict_fifo' })
  let count = 0
  for (const event of events) if (await boss.send(QUEUE, event, { singletonKey: targetOf(event) })) count++
  await boss.stop()
  return count
}

async function claim(execute: Execute, events: Sent[]): Promise<Sent[]> {
  const { rows } = await execute(
    'insert into inbox select * from unnest($1::text[], $2::text[]) on conflict do nothing returning source, id',
    columnsOf(events.map(({ source, id }) => [source, id])),
  )
  const claimed = new Set((rows as Sent[]).map(({ source, id }) => `${source} ${id}`))
  return events.filter(({ source, id }) => claimed.delete(`${source} ${id}`))
}

async function startBoss(options: object): Promise<Boss> {
  const path = createRequire(new URL('../rivals/', import.meta.url)).resolve('pg-boss')
  const { PgBoss }: { PgBoss: new (options: object) => Boss } = await import(pathToFileURL(path).href)
  const boss = new PgBoss({ supervise: false, schedule: false, ...options })
  boss.on('error', ({ message }) => console.error(`pg-boss: ${message}`))
  await boss.start()
  return boss
}
