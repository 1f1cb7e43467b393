// Every contestant on the same events, in turns. A wrong result voids its row.

import { execSync, fork } from 'node:child_process'
import { chmodSync, existsSync, rmSync } from 'node:fs'
import { hasJava, INSTALL_JAVA, startKafka } from '../../scripts/kafka.js'
import { createDatabase } from '../../scripts/postgres.js'
import { dropDatabase, median, onPostgres, scratchFolder, sizes, spread, whole } from '../figures.js'
import { WORKLOADS } from '../workloads.js'
import type { Contestant } from './contestant.js'
import { CONTESTANTS } from './contestants.js'
import type { Heat, Measured } from './runner.js'

const RIVALS = new URL('../rivals/', import.meta.url)
/** A consumer at work is warm, so each first gets this share of the events, untimed. An HTTP server is new each round. */
const WARM_UP = 0.1

const { events, rounds, rows, workloads } = sizes({ events: 200_000, rounds: 3, rows: /./, workloads: /./ })

class Row {
  readonly results: Measured[] = []
  readonly contestant: Contestant
  readonly #process

  constructor(contestant: Contestant) {
    this.contestant = contestant
    this.#process = fork(new URL('./runner.ts', import.meta.url), [contestant.name])
  }

  run(heat: Heat): Promise<Measured> {
    return new Promise((resolve, reject) => {
      const failed = () => reject(new Error(`${this.contestant.name} failed.`))
      this.#process.once('exit', failed).once('message', (measured: Measured) => {
        this.#process.off('exit', failed)
        resolve(measured)
      })
      this.#process.send(heat)
    })
  }

  end(): void {
    this.#process.disconnect()
  }

  get rates(): number[] {
    return this.results.map(({ perSecond }) => perSecond)
  }

  get wrong(): number[] {
    return this.results.map(({ wrong }) => wrong)
  }
}

async function compare(
  serverUrl: string,
  brokers: string | undefined,
  workload: Heat['workload'],
  table: Row[],
): Promise<void> {
  for (let round = 0; round <= rounds; round++) {
    for (const row of table) {
      const ground = { database: await createDatabase(serverUrl), folder: scratchFolder(), brokers }
      chmodSync(ground.folder, 0o755)
      const measured = await row.run({ ground, workload, events: Math.ceil(events * (round ? 1 : WARM_UP)) })
      console.error(
        `${round ? `Round ${round}` : 'Warm-up'}: ${row.contestant.name}, ${whole(measured.perSecond)}`,
      )
      if (round) row.results.push(measured)
      await dropDatabase(serverUrl, ground.database)
      rmSync(ground.folder, { recursive: true })
    }
  }
  for (const row of table) row.end()
}

function report(table: Row[]): void {
  const baseline = median(table[0]?.rates ?? [])
  for (const { contestant, rates, wrong } of table) {
    const voided = wrong.some((count) => count > 0)
    if (voided && !contestant.unsafe) process.exitCode = 1
    const verdict = voided ? `void: ${spread(wrong)} wrong` : `${(median(rates) / baseline).toFixed(1)}x`
    console.log(
      `${contestant.name.padEnd(34)} ${whole(median(rates)).padStart(7)}  ${`(${spread(rates)})`.padEnd(21)} ${verdict}`,
    )
  }
}

const chosen = CONTESTANTS.filter(({ name }) => rows.test(name))
const names = (Object.keys(WORKLOADS) as Heat['workload'][]).filter((name) => workloads.test(name))
if (chosen.length === 0 || names.length === 0)
  throw new Error(
    `Nothing is chosen. The workloads are ${Object.keys(WORKLOADS).join(', ')}, and the rows:\n${CONTESTANTS.map(({ name }) => name).join('\n')}`,
  )
if (!existsSync(new URL('node_modules/pg-boss', RIVALS)))
  execSync('npm ci --silent', { cwd: RIVALS, stdio: 'inherit' })

await onPostgres(async (serverUrl) => {
  const wantsKafka = chosen.some(({ needsKafka }) => needsKafka)
  const kafka = wantsKafka && hasJava() ? await startKafka() : undefined
  if (wantsKafka && !kafka) console.error(`Leaving out the Kafka rows. To have them, ${INSTALL_JAVA}.`)
  for (const name of names) {
    const { about, subject } = WORKLOADS[name]
    const table = chosen
      .filter(({ only = subject, needsKafka }) => only === subject && (kafka || !needsKafka))
      .map((contestant) => new Row(contestant))
    await compare(serverUrl, kafka?.address, name, table)
    console.log(`${whole(events)} events and their repeats, ${about}: events a second, median of ${rounds}`)
    report(table)
    console.log()
  }
  await kafka?.remove()
})
