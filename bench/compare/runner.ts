// One contestant's process, so that none pays for another's heap, hooks or compiled code.

import { query } from '../../scripts/postgres.js'
import { timed } from '../figures.js'
import { countWrong, type Sent, WORKLOADS } from '../workloads.js'
import type { Contestant, Ground } from './contestant.js'
import { CONTESTANTS } from './contestants.js'

export interface Heat {
  ground: Ground
  workload: keyof typeof WORKLOADS
  events: number
}

export interface Measured {
  perSecond: number
  wrong: number
}

const contestant = CONTESTANTS.find(({ name }) => name === process.argv[2]) as Contestant

async function measure({ ground, workload, events }: Heat): Promise<Measured> {
  const { subject, events: make, expected } = WORKLOADS[workload]
  let sent = 0
  function* counted(): Generator<Sent> {
    for (const event of make(events)) {
      sent++
      yield event
    }
  }
  const run = await contestant.prepare(ground, subject, counted())
  await query(ground.database, 'checkpoint')
  const seconds = (await timed(run.work)) / 1000
  const results = await run.finish()
  return { perSecond: sent / seconds, wrong: countWrong(expected(events), results) }
}

process.on('message', async (heat: Heat) => process.send?.(await measure(heat)))
process.on('disconnect', () => process.exit())
