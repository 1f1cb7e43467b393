// How long an event takes from its till to its branch's feed. A level that never arrives, or a wrong one, voids the run.

import { setTimeout as sleep } from 'node:timers/promises'
import type { NewAccessKey } from 'evenkeel'
import { seeded } from '#dist/engine/seeded'
import { hasJava, INSTALL_JAVA, startKafka } from '../scripts/kafka.js'
import { createDatabase } from '../scripts/postgres.js'
import { dropDatabase, onPostgres, percentile, sizes, whole } from './figures.js'
import { serve, TOKEN } from './server.js'
import { connectBranch } from './wire.js'
import { BRANCHES, skuAt } from './workloads.js'

const { branches, rate, seconds, warmup } = sizes({ branches: BRANCHES, rate: 2300, seconds: 60, warmup: 20 })
/** One process, and then one that serves HTTP beside one that applies the events. */
const LAYOUTS = [['all'], ['http', 'worker']]
const GIVE_UP_AFTER_MS = 60_000

async function makeKeys(port: number): Promise<NewAccessKey[]> {
  const response = await fetch(`http://127.0.0.1:${port}/v1/keys`, {
    method: 'POST',
    headers: { authorization: `Bearer ${TOKEN}` },
    body: JSON.stringify({ scopes: Array.from({ length: branches }, (_, number) => `B${number}`) }),
  })
  return ((await response.json()) as { keys: NewAccessKey[] }).keys
}

/** The milliseconds of each event after the warm-up. */
async function measure(port: number): Promise<number[]> {
  // Each event sells one unit, so a level of -n shows its first n events.
  const levels = new Map<string, { dueMs: number[]; shown: number }>()
  const delays: number[] = []
  let measuredFromMs = Number.POSITIVE_INFINITY
  let unseen = 0
  function see(json: string): void {
    const { sku, branch, onHand } = JSON.parse(json)
    const level = levels.get(`${sku} ${branch}`)
    if (!level || -onHand < level.shown || -onHand > level.dueMs.length)
      throw new Error(`A wrong level: ${json}`)
    for (const dueMs of level.dueMs.slice(level.shown, -onHand)) {
      unseen--
      if (dueMs >= measuredFromMs) delays.push(performance.now() - dueMs)
    }
    level.shown = -onHand
  }

  const wires = []
  for (const { token } of await makeKeys(port)) wires.push(await connectBranch(port, token, see))

  const random = seeded(2026)
  // On a timetable, and timed from it, so that a stall counts against every event that it puts off.
  let dueMs = performance.now()
  measuredFromMs = dueMs + warmup * 1000
  for (let id = 0; dueMs < measuredFromMs + seconds * 1000; id++) {
    if (dueMs > performance.now()) await sleep(dueMs - performance.now())
    const number = Math.floor(random() * branches)
    const [branch, subject] = [`B${number}`, skuAt(number, random)]
    const level = levels.get(`${subject} ${branch}`) ?? { dueMs: [], shown: 0 }
    levels.set(`${subject} ${branch}`, level)
    level.dueMs.push(dueMs)
    unseen++
    const envelope = { specversion: '1.0', source: `/branches/${branch}`, id: String(id), time: new Date() }
    wires[number]?.post(
      JSON.stringify({ ...envelope, type: 'StockMovementRecorded', subject, data: { branch, delta: -1 } }),
    )
    // The rate rises to its full height over the first half of the warm-up.
    dueMs += 1000 / rate / Math.min(1, Math.max(0.05, 2 - (measuredFromMs - dueMs) / (warmup * 500)))
  }
  while (unseen > 0) {
    if (performance.now() > dueMs + GIVE_UP_AFTER_MS)
      throw new Error(`${unseen} events never reached their feeds.`)
    await sleep(10)
  }
  for (const wire of wires) wire.close()
  return delays
}

await onPostgres(async (serverUrl) => {
  console.log(
    `${whole(branches)} feeds, ${whole(rate)} events a second for ${seconds} s, one event a request`,
  )
  async function row(name: string, log: string[], roles: string[]): Promise<void> {
    const database = await createDatabase(serverUrl)
    const servers = []
    for (const role of roles) servers.push(await serve(['--database', database, '--role', role, ...log]))
    const delays = await measure(Number(servers[0]?.port))
    for (const server of servers) await server.stop()
    await dropDatabase(serverUrl, database)
    const at = (share: number) => whole(percentile(delays, share))
    console.log(
      `${`${name}, ${roles.join(' + ')}`.padEnd(26)} ${whole(delays.length)} events: median ${at(0.5)} ms, p99 ${at(0.99)} ms, longest ${at(1)} ms`,
    )
  }

  for (const roles of LAYOUTS) await row('PostgreSQL', [], roles)
  if (!hasJava()) return console.error(`Leaving out the Kafka row. To have it, ${INSTALL_JAVA}.`)
  const kafka = await startKafka()
  for (const roles of LAYOUTS)
    await row('Kafka', ['--kafka', kafka.address, '--kafka-prefix', roles.join('-')], roles)
  await kafka.remove()
})
