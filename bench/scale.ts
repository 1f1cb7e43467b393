// Whether the stock service keeps its speed, its memory and its quick answers as its history grows.

import { readdirSync, readFileSync, statSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { createDatabase, query } from '../scripts/postgres.js'
import { median, onPostgres, percentile, scratchFolder, sizes, timed, whole } from './figures.js'
import { checkLevels } from './levels.js'
import { EVENTS_A_REQUEST, SENDERS } from './publish.js'
import { ALL_QUESTIONS, ask } from './questions.js'
import { applied, postAll, Sender } from './sender.js'
import { type Served, serve } from './server.js'
import { inParts, WORKLOADS } from './workloads.js'

const { day, days, stores } = sizes({ day: 2_000_000, days: 10, stores: /./ })
const ASKED_EACH = 200
const PROBE_EVERY_MS = 250
const MB = 1e6

/** Sends the days in stretches. Each is timed from its first request until it is applied, with a reader beside it. */
async function run(
  server: Served,
  { dayCount, stretchesADay }: { dayCount: number; stretchesADay: number },
  describeStore: () => Promise<string>,
): Promise<void> {
  const total = day * dayCount
  const stretches = stretchesADay * dayCount
  const requests = inParts(WORKLOADS.even.events(total), EVENTS_A_REQUEST)
  const rates: number[] = []
  for (let stretch = 1; stretch <= stretches; stretch++) {
    const bodies: string[] = []
    let count = 0
    // The last one also takes what the repeats have pushed back.
    while (stretch === stretches || count < day / stretchesADay) {
      const { value: part, done } = requests.next()
      if (done) break
      bodies.push(JSON.stringify(part))
      count += part.length
    }
    const loading = timed(() => postAll(server.port, bodies, SENDERS).then(() => applied(server.port)))
    const answers = await probeUntil(loading, server.port)
    rates.push((1000 * count) / (await loading))
    console.log(
      `${String(stretch).padStart(2)}: ${whole(rates.at(-1) as number)} events/s, a level read meanwhile ${describe(answers)}, resident ${whole(memory(server, 'VmRSS'))} MB (peak ${whole(memory(server, 'VmHWM'))}), ${await describeStore()}`,
    )
    if (stretch === stretchesADay || stretch === stretches) await askAll(server.port, stretch / stretches)
  }
  const expected = WORKLOADS.even.expected(total)
  for (const asOf of [undefined, new Date()]) await checkLevels(server.port, expected, asOf)
  await server.stop()
  console.log(
    `The last stretch ran at ${whole((100 * (rates.at(-1) ?? 0)) / (rates[0] ?? 0))}% of the first's speed\n`,
  )
}

async function probeUntil(done: Promise<unknown>, port: number): Promise<number[]> {
  const sender = await Sender.connect(port)
  const over = done.then(() => true)
  const answers: number[] = []
  do answers.push(await ask(sender, 'A level', 0))
  while (!(await Promise.race([over, sleep(PROBE_EVERY_MS, false)])))
  sender.close()
  return answers
}

async function askAll(port: number, sent: number): Promise<void> {
  const sender = await Sender.connect(port)
  for (const question of ALL_QUESTIONS) {
    const answers: number[] = []
    while (answers.length < ASKED_EACH) answers.push(await ask(sender, question, sent))
    console.log(`    ${question.padEnd(31)} ${describe(answers)}`)
  }
  sender.close()
}

function describe(ms: number[]): string {
  return `median ${median(ms).toFixed(1)} ms, p99 ${whole(percentile(ms, 0.99))}, longest ${whole(percentile(ms, 1))}`
}

/** In megabytes, as Linux counts a process's resident memory and its peak. */
function memory({ pid }: Served, field: 'VmRSS' | 'VmHWM'): number {
  const [, kibibytes] =
    new RegExp(`${field}:\\s*(\\d+)`).exec(readFileSync(`/proc/${pid}/status`, 'utf8')) ?? []
  return (1024 * Number(kibibytes)) / MB
}

function bytesIn(folder: string, wanted: (path: string) => boolean): number {
  return readdirSync(folder, { recursive: true, encoding: 'utf8' })
    .filter(wanted)
    .reduce((sum, path) => sum + (statSync(join(folder, path), { throwIfNoEntry: false })?.size ?? 0), 0)
}

await onPostgres(async (serverUrl) => {
  if (stores.test('PostgreSQL')) {
    console.log(`PostgreSQL: ${days} days of ${whole(day)} events, in stretches of half a day`)
    const database = await createDatabase(serverUrl)
    await run(await serve(['--database', database]), { dayCount: days, stretchesADay: 2 }, async () => {
      const [size] = await query(database, 'select pg_database_size(current_database()) as bytes')
      return `${whole(size?.bytes / MB)} MB on disk`
    })
    const tables = await query(
      database,
      'select relname, pg_total_relation_size(relid)::float8 as bytes from pg_stat_user_tables order by 2 desc',
    )
    const each = (bytes: number) => whole(bytes / (day * days))
    const largest = tables.slice(0, 5).map(({ relname, bytes }) => `${relname} ${each(bytes)}`)
    console.log(
      `Bytes on disk an event: ${each(tables.reduce((sum, { bytes }) => sum + bytes, 0))} (${largest.join(', ')})\n`,
    )
  }
  if (stores.test('embedded')) {
    console.log(`Embedded: one day of ${whole(day)} events`)
    const data = scratchFolder()
    const megabytes = (wal: boolean) => whole(bytesIn(data, (path) => path.includes('pg_wal') === wal) / MB)
    await run(
      await serve(['--data', data]),
      { dayCount: 1, stretchesADay: 10 },
      async () => `${megabytes(false)} MB on disk and ${megabytes(true)} MB of WAL`,
    )
  }
})
