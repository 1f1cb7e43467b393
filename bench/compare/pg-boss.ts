import { hash } from 'node:crypto'
import { createRequire } from 'node:module'
import { pathToFileURL } from 'node:url'
import { query } from '../../scripts/postgres.js'
import { dropDatabase, whole } from '../figures.js'
import { type Sent, targetOf } from '../workloads.js'
import type { Contestant } from './contestant.js'
import { applyAllOnce, createTables, type Execute, readResults } from './tables.js'

const QUEUE = 'events'
const WORKERS = 2

/** As much of pg-boss as is used here. It is installed apart, so the project's types do not have it. */
interface Boss {
  on(event: 'error', listener: (error: Error) => void): void
  start(): Promise<unknown>
  stop(): Promise<unknown>
  createQueue(name: string, options: object): Promise<unknown>
  send(name: string, data: object, options: object): Promise<string | null>
  work(
    name: string,
    options: object,
    handler: (jobs: { data: Sent }[], transaction: { executeSql: Execute }) => Promise<void>,
  ): Promise<string>
  notifyWorker(id: string): void
}

/**
 * pg-boss with `key_strict_fifo` and transactional batches. In its favour, its workers never rest while
 * they find work, nothing supervises them, and its key is the level: a batch has one job of a key at most.
 */
export const pgBoss = (batchSize: number): Contestant => ({
  name: `pg-boss, ${whole(batchSize)} a batch`,

  async prepare({ database }, subject, events) {
    const all = [...events]
    await enqueueOrCopy(database, all)
    await createTables(database, subject)
    const boss = await startBoss({ connectionString: database })
    let done = 0
    async function work(finished: () => void): Promise<void> {
      const id = await boss.work(
        QUEUE,
        { batchSize, transactional: true, pollingIntervalSeconds: 0.5 },
        async (jobs, transaction) => {
          const execute: Execute = (text, values) => transaction.executeSql(text, values)
          await applyAllOnce(
            execute,
            subject,
            jobs.map(({ data }) => data),
          )
          done += jobs.length
          if (done >= all.length) finished()
          else boss.notifyWorker(id)
        },
      )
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
})

/** Enqueueing takes far longer than draining, so later runs get a copy of the first one's database. */
async function enqueueOrCopy(database: string, events: Sent[]): Promise<void> {
  const [server, name] = [new URL('/postgres', database).href, new URL(database).pathname.slice(1)]
  const template = `jobs_${hash('sha1', JSON.stringify(events))}`
  if ((await query(server, 'select from pg_database where datname = $1', [template])).length === 0) {
    await enqueue(database, events)
    await query(server, `create database ${template} template ${name}`)
  }
  await dropDatabase(server, database)
  await query(server, `create database ${name} template ${template}`)
}

/** One by one, because its bulk insert can reorder a key. This is not timed, and so waits for no disk. */
async function enqueue(connectionString: string, events: Sent[]): Promise<void> {
  const boss = await startBoss({ connectionString, options: '-c synchronous_commit=off' })
  await boss.createQueue(QUEUE, { policy: 'key_strict_fifo' })
  for (const event of events) await boss.send(QUEUE, event, { singletonKey: targetOf(event) })
  await boss.stop()
  await query(connectionString, 'vacuum analyze')
}

async function startBoss(options: object): Promise<Boss> {
  const path = createRequire(new URL('../rivals/', import.meta.url)).resolve('pg-boss')
  const { PgBoss }: { PgBoss: new (options: object) => Boss } = await import(pathToFileURL(path).href)
  const boss = new PgBoss({ supervise: false, schedule: false, ...options })
  boss.on('error', ({ message }) => console.error(`pg-boss: ${message}`))
  await boss.start()
  return boss
}
