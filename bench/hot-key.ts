// How long other keys wait behind one key's backlog in the same partition. A wrong order voids the run.

import { setTimeout as sleep } from 'node:timers/promises'
import { type CloudEvent, defineApp, defineConsumer, defineStream, startEngine } from 'evenkeel'
import { z } from 'zod'
import { createDatabase, query } from '../scripts/postgres.js'
import { onPostgres, percentile, sizes, whole } from './figures.js'

const HANDLER_MS = 2
const OTHERS_EVERY_MS = 20
const { backlog } = sizes({ backlog: 50_000 })

const jobs = defineStream({
  name: 'jobs',
  ordering: 'arrival',
  partitions: 1,
  events: { Job: z.object({ n: z.int() }) },
})
const worker = defineConsumer({
  name: 'worker',
  streams: [jobs],
  migrations: [
    {
      number: 1,
      name: 'done',
      olderCode: 'incompatible',
      sql: 'create table done (turn serial, key text, n int)',
    },
  ],
  async handle({ key, data }, { sql }) {
    await Promise.all([sleep(HANDLER_MS), sql`insert into done (key, n) values (${key}, ${data.n})`])
  },
})
const job = (key: string, n: number): CloudEvent => ({
  source: '/bench',
  id: `${key}-${n}`,
  type: 'Job',
  subject: key,
  data: { n },
})

await onPostgres(async (serverUrl) => {
  const database = await createDatabase(serverUrl)
  const engine = await startEngine(defineApp({ consumers: [worker] }), { database, consume: false })
  for (let at = 0; at < backlog; at += 1000) {
    await engine.publish(Array.from({ length: Math.min(1000, backlog - at) }, (_, n) => job('hot', at + n)))
  }

  /** Sends the event of a new key, and resolves with the milliseconds until it is known to be applied. */
  async function other(n: number): Promise<number> {
    const sent = performance.now()
    const [result] = await engine.publish([job(`other-${n}`, n)], { waitMs: 3600_000 })
    if (result?.status !== 'applied') throw new Error(`Another key's event is ${result?.status}.`)
    return performance.now() - sent
  }

  const started = performance.now()
  await engine.consume()
  const readMs = await other(0)
  let handledMs = 0
  const handling = engine.catchUp({ waitMs: 3600_000 }).then(() => {
    handledMs = performance.now() - started
  })
  // On a timetable, so that a slow answer does not put off the next event.
  const others: Promise<number>[] = []
  do {
    others.push(other(others.length + 1))
    await sleep(OTHERS_EVERY_MS)
  } while (handledMs === 0)
  const waits = await Promise.all(others)
  await handling
  await engine.stop()

  const [done] = await query(
    database,
    `select count(*)::int, count(*) filter (where n <> place)::int as misplaced
     from (select n, row_number() over (order by turn) - 1 as place from evenkeel_worker.done where key = 'hot') hot`,
  )
  if (done?.count !== backlog || done.misplaced !== 0)
    throw new Error('The hot key lost an event or its order.')

  const at = (share: number) => whole(percentile(waits, share))
  console.log(`${whole(backlog)} events of one key, with a ${HANDLER_MS} ms handler`)
  console.log(
    `Read in ${(readMs / 1000).toFixed(1)} s, handled in ${(handledMs / 1000).toFixed(1)} s: ${(handledMs / readMs).toFixed(0)} times as long`,
  )
  console.log(
    `${whole(waits.length)} events of other keys meanwhile: median ${at(0.5)} ms, p99 ${at(0.99)} ms, longest ${at(1)} ms`,
  )
})
