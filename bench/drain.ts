// How fast each consumer drains the same full log into PostgreSQL. A wrong level voids the run.

import { cpus } from 'node:os'
import { parseArgs } from 'node:util'
import { createDatabase, query, startPostgres } from '../scripts/postgres.js'
import type { Contestant } from './contestant.js'
import { evenkeel } from './evenkeel.js'
import { SETTINGS } from './settings.js'
import { textbook } from './textbook.js'
import { BRANCHES, chainSales, type Workload } from './workload.js'

const { values } = parseArgs({
  options: { events: { type: 'string', default: '200000' }, rounds: { type: 'string', default: '3' } },
})
const [events, rounds] = [Number(values.events), Number(values.rounds)]
if (![events, rounds].every((number) => Number.isInteger(number) && number > 0)) {
  throw new Error('--events and --rounds must be whole numbers above 0.')
}

async function eventsPerSecond(
  serverUrl: string,
  contestant: Contestant,
  workload: Workload,
): Promise<number> {
  const url = await createDatabase(serverUrl)
  const run = await contestant.prepare(url, workload)
  await query(url, 'checkpoint')
  const started = performance.now()
  await run.drain()
  const seconds = (performance.now() - started) / 1000
  await run.close()

  const levels = await query(
    url,
    `select sku || ' ' || branch as level, on_hand::float8 from ${contestant.levelsTable}`,
  )
  if (
    levels.length !== workload.levels.size ||
    levels.some(({ level, on_hand }) => workload.levels.get(level) !== on_hand)
  ) {
    throw new Error(`${contestant.name} left wrong levels.`)
  }
  // Or its vacuuming would run on the next contestant's time.
  await query(serverUrl, `drop database ${new URL(url).pathname.slice(1)} with (force)`)
  return workload.records.length / seconds
}

function median(numbers: number[]): number {
  const sorted = numbers.toSorted((a, b) => a - b)
  return ((sorted[(sorted.length - 1) >> 1] ?? 0) + (sorted[sorted.length >> 1] ?? 0)) / 2
}

const whole = (number: number) => Math.round(number).toLocaleString('en')

process.once('SIGINT', () => process.exit(130))
const postgres = await startPostgres(SETTINGS)
try {
  const [server] = await query(postgres.url, 'show server_version')
  console.log(`${whole(events)} events from ${whole(BRANCHES)} branches, median of ${rounds}`)
  console.log(
    `${cpus().length} x ${cpus()[0]?.model}, Node ${process.version}, PostgreSQL ${server?.server_version}`,
  )
  console.log(
    `${Object.entries(SETTINGS)
      .map((setting) => setting.join('='))
      .join(', ')}\n`,
  )

  const workload = chainSales(events, 2026)
  const rows = [textbook, evenkeel].map((contestant) => ({ contestant, rates: [] as number[] }))
  for (let round = 1; round <= rounds; round++) {
    for (const { contestant, rates } of rows) {
      console.error(`Round ${round}: ${contestant.name}`)
      rates.push(await eventsPerSecond(postgres.url, contestant, workload))
    }
  }
  const baseline = median(rows[0]?.rates ?? [])
  for (const { contestant, rates } of rows) {
    const spread = `${whole(Math.min(...rates))} to ${whole(Math.max(...rates))}`
    const ratio = (median(rates) / baseline).toFixed(1)
    console.log(
      `${contestant.name.padEnd(24)} ${whole(median(rates)).padStart(7)} events/s (${spread})  ${ratio}x`,
    )
  }
} finally {
  await postgres.remove()
}
