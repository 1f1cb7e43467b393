// How fast the stock consumer replays what it has just drained, and how well a limited replay keeps its rate.

import { type Engine, type ReplayOptions, startEngine } from 'evenkeel'
import { retailApp } from '#dist/retail/app'
import { createDatabase, query } from '../scripts/postgres.js'
import { dropDatabase, median, onPostgres, sizes, spread, timed, whole } from './figures.js'
import { drain, fill } from './publish.js'
import { WORKLOADS } from './workloads.js'

const { events, rounds, rate } = sizes({ events: 200_000, rounds: 3, rate: 5000 })

/** From its start to its report, so with the comparison. A difference voids the run. */
async function replay(engine: Engine, options: ReplayOptions): Promise<void> {
  const started = await engine.replays.start('stock', options)
  const { state, error, differences, events, total } = await engine.replays.get(started, { waitMs: 3600_000 })
  if (state !== 'ready' || differences !== 0 || events !== total)
    throw new Error(
      `The replay is ${state}, with ${differences} differences after ${events} events. ${error}`,
    )
}

const ROWS: [name: string, run: (engine: Engine) => Promise<void>][] = [
  ['Live', drain],
  ['Replay', (engine) => replay(engine, { into: 'unlimited' })],
  [`Replay at ${whole(rate)}`, (engine) => replay(engine, { into: 'limited', rate })],
]

await onPostgres(async (serverUrl) => {
  console.log(`${whole(events)} events, median of ${rounds}`)
  const rows = ROWS.map(([name, run]) => ({ name, run, rates: [] as number[] }))
  for (let round = 1; round <= rounds; round++) {
    const url = await createDatabase(serverUrl)
    const engine = await startEngine(retailApp, { database: url, consume: false })
    await fill(engine, WORKLOADS.even.events(events))
    for (const { name, run, rates } of rows) {
      console.error(`Round ${round}: ${name}`)
      await query(url, 'checkpoint')
      const seconds = (await timed(() => run(engine))) / 1000
      // A replay meets no repeats, so they count for neither.
      rates.push(((await engine.status()).consumers[0]?.applied ?? 0) / seconds)
    }
    await engine.stop()
    await dropDatabase(serverUrl, url)
  }
  const live = median(rows[0]?.rates ?? [])
  for (const [index, { name, rates }] of rows.entries()) {
    const share =
      index === 2
        ? `${((100 * median(rates)) / rate).toFixed(1)}% of its limit`
        : `${(median(rates) / live).toFixed(2)}x`
    console.log(
      `${name.padEnd(20)} ${whole(median(rates)).padStart(7)} events/s (${spread(rates)})  ${share}`,
    )
  }
})
