// One event a request: how many a second from many connections, and how soon a lone one has its outcome.

import { setTimeout as sleep } from 'node:timers/promises'
import { createDatabase } from '../scripts/postgres.js'
import { dropDatabase, median, onPostgres, percentile, sizes, spread, timed, whole } from './figures.js'
import { checkLevels } from './levels.js'
import { applied, postAll, Sender } from './sender.js'
import { serve } from './server.js'
import { WORKLOADS } from './workloads.js'

const { events, connections, lone, rounds } = sizes({
  events: 100_000,
  connections: 200,
  lone: 1000,
  rounds: 3,
})
/** The chain's average is 23 events a second. */
const LONE_EVERY_MS = 40

/** Each is sent on a timetable, and timed from it, so a stall counts against every event that it puts off. */
async function waitAlone(port: number, bodies: string[]): Promise<number[]> {
  const sender = await Sender.connect(port)
  const delays: number[] = []
  let dueMs = performance.now()
  for (const body of bodies) {
    dueMs += LONE_EVERY_MS
    await sleep(dueMs - performance.now())
    const fromMs = Math.min(dueMs, performance.now())
    const answer = await sender.post(body, { wait: true })
    delays.push(performance.now() - fromMs)
    if (!answer.includes('"applied"')) throw new Error(`An event was answered with ${answer}`)
  }
  sender.close()
  return delays
}

await onPostgres(async (serverUrl) => {
  const count = 2 * events + lone
  const rates = { queued: [] as number[], waiting: [] as number[] }
  const delays: number[][] = []
  for (let round = 1; round <= rounds; round++) {
    const bodies = Array.from(WORKLOADS.even.events(count), (event) => JSON.stringify(event))
    const alone = bodies.splice(-lone)
    const halves = { queued: bodies.splice(0, bodies.length >> 1), waiting: bodies }
    const database = await createDatabase(serverUrl)
    const { port, stop } = await serve(['--database', database])
    for (const kind of ['queued', 'waiting'] as const) {
      const ms = await timed(async () => {
        await postAll(port, halves[kind], connections, { wait: kind === 'waiting' })
        await applied(port)
      })
      rates[kind].push((1000 * halves[kind].length) / ms)
    }
    delays.push(await waitAlone(port, alone))
    await checkLevels(port, WORKLOADS.even.expected(count))
    await stop()
    await dropDatabase(serverUrl, database)
  }

  console.log(`One event a request, until it is applied, median of ${rounds}`)
  for (const [kind, each] of Object.entries(rates))
    console.log(
      `${connections} connections, ${kind.padEnd(8)} ${whole(median(each))} events/s (${spread(each)})`,
    )
  for (const share of [0.5, 0.99]) {
    const each = delays.map((round) => percentile(round, share))
    console.log(
      `Prefer: wait at ${1000 / LONE_EVERY_MS} a second, p${100 * share}: ${median(each).toFixed(1)} ms (${spread(each)})`,
    )
  }
})
