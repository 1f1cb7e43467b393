// What parked keys cost the others, in speed and in memory. A wrong count voids the run.

import { execFile } from 'node:child_process'
import { promisify } from 'node:util'
import { type CloudEvent, startEngine } from 'evenkeel'
import { createDatabase, query } from '../scripts/postgres.js'
import { dropDatabase, median, onPostgres, sizes, spread, whole } from './figures.js'
import { app } from './parked-app.js'
import type { Drained } from './parked-worker.js'
import { publish } from './publish.js'

const VERSIONS = 5
const { parked, events, rounds } = sizes({ parked: 100_000, events: 200_000, rounds: 7 })
const keys = Math.ceil(events / VERSIONS)

function step(key: string, version: number, data = {}): CloudEvent {
  return {
    source: '/bench',
    id: `${key}-${version}`,
    type: 'Stepped',
    subject: key,
    aggregateversion: version,
    data,
  }
}

/** One in ten fails, and the rest wait for a gap. Their names lie among those of the sound keys. */
const stuck = (n: number) => (n % 10 === 0 ? step(`${n}-stuck`, 1, { poison: true }) : step(`${n}-stuck`, 2))
const sound = (n: number) => step(`${n % keys}-sound`, Math.floor(n / keys) + 1)

async function drain(database: string, count: number, eventOf: (n: number) => CloudEvent): Promise<Drained> {
  const engine = await startEngine(app, { database, consume: false })
  await publish(engine, count, eventOf)
  await engine.stop()
  await query(database, 'checkpoint')
  const worker = ['--expose-gc', '--import', 'tsx', 'bench/parked-worker.ts', database]
  return JSON.parse((await promisify(execFile)(process.execPath, worker)).stdout)
}

async function measure(serverUrl: string, count: number): Promise<{ parking: Drained; draining: Drained }> {
  const database = await createDatabase(serverUrl)
  const parking = await drain(database, count, stuck)
  const draining = await drain(database, keys * VERSIONS, sound)
  const [found] = await query(
    database,
    `select (select count(*)::int from evenkeel.queues where reason in ('gap', 'failed')) as parked,
            count(*)::int as keys, count(*) filter (where steps = ${VERSIONS})::int as whole
     from evenkeel_counter.counts`,
  )
  if (found?.parked !== count || found.keys !== keys || found.whole !== keys)
    throw new Error(`Wrong counts: ${JSON.stringify(found)}`)
  await dropDatabase(serverUrl, database)
  return { parking, draining }
}

await onPostgres(async (serverUrl) => {
  const rows = [0, Math.ceil(parked / 4), parked].map((count) => ({
    count,
    runs: [] as Awaited<ReturnType<typeof measure>>[],
  }))
  for (let round = 1; round <= rounds; round++) {
    for (const { count, runs } of rows) {
      console.error(`Round ${round}: ${whole(count)} parked`)
      runs.push(await measure(serverUrl, count))
    }
  }

  console.log(`${whole(keys * VERSIONS)} events of ${whole(keys)} sound keys, median of ${rounds}`)
  const ratesOf = (row = rows[0]) =>
    row?.runs.map(({ draining }) => (keys * VERSIONS) / draining.seconds) ?? []
  for (const row of rows) {
    const rates = ratesOf(row)
    const of = (phase: 'parking' | 'draining', figure: keyof Drained) =>
      whole(median(row.runs.map((run) => run[phase][figure])))
    const memory = (phase: 'parking' | 'draining') =>
      `peak ${of(phase, 'peakMegabytes')} MB, heap after ${of(phase, 'heapMegabytes')} MB`
    const share = whole((100 * median(rates)) / median(ratesOf()))
    console.log(
      `${whole(row.count).padStart(7)} parked: ${whole(median(rates))} events/s (${spread(rates)}), ${share}%; ${memory('draining')}`,
    )
    if (row.count > 0)
      console.log(`${''.padStart(16)}parking them took ${of('parking', 'seconds')} s; ${memory('parking')}`)
  }
})
