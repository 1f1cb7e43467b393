// How fast each consumer drains the same full log into PostgreSQL. A wrong level voids the run.

import { hasJava, INSTALL_JAVA, startKafka } from '../scripts/kafka.js'
import { createDatabase, query } from '../scripts/postgres.js'
import type { Contestant } from './contestant.js'
import { evenkeel } from './evenkeel.js'
import { dropDatabase, median, onPostgres, sizes, spread, whole } from './figures.js'
import { textbook } from './textbook.js'
import { BRANCHES, chainSales, type Workload } from './workload.js'

const { events, rounds } = sizes({ events: 200_000, rounds: 3 })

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
  await dropDatabase(serverUrl, url)
  return workload.records.length / seconds
}

await onPostgres(async (serverUrl) => {
  console.log(`${whole(events)} events from ${whole(BRANCHES)} branches, median of ${rounds}`)
  const workload = chainSales(events, 2026)
  const kafka = hasJava() ? await startKafka() : undefined
  if (!kafka) console.error(`Leaving out the Kafka row. To have it, ${INSTALL_JAVA}.`)
  const contestants = [textbook, evenkeel(), ...(kafka ? [evenkeel(kafka.address)] : [])]
  const rows = contestants.map((contestant) => ({ contestant, rates: [] as number[] }))
  for (let round = 1; round <= rounds; round++) {
    for (const { contestant, rates } of rows) {
      console.error(`Round ${round}: ${contestant.name}`)
      rates.push(await eventsPerSecond(serverUrl, contestant, workload))
    }
  }
  await kafka?.remove()
  const baseline = median(rows[0]?.rates ?? [])
  for (const { contestant, rates } of rows) {
    const ratio = (median(rates) / baseline).toFixed(1)
    console.log(
      `${contestant.name.padEnd(24)} ${whole(median(rates)).padStart(7)} events/s (${spread(rates)})  ${ratio}x`,
    )
  }
})
