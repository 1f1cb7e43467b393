import type { Engine, Mark } from 'evenkeel'
import { stockConsumer } from '../stock/consumer.js'
import { Touched } from './touched.js'

/** Further back than this many events, sending all of a reader's levels costs less than finding the changed ones. */
const REACH_EVENTS = 100_000

export interface Absence {
  branch: string | undefined
  from: Mark
  to: Mark
}

/**
 * The `levelId`s that each reader missed, or undefined where that cannot be told. One pass over the
 * journal serves them all, since after a restart every branch comes back at once.
 */
export async function findMissed(engine: Engine, absences: Absence[]): Promise<(string[] | undefined)[]> {
  const end = Math.max(...absences.map(({ to }) => to.events))
  const inReach = ({ from }: Absence) => end - from.events <= REACH_EVENTS
  const [earliest] = absences.filter(inReach).sort((a, b) => a.from.position - b.from.position)

  const touched = new Touched()
  for (let mark = earliest?.from; mark && mark.events < end; ) {
    const batches = await engine.follow(stockConsumer, mark)
    if (!batches?.length) return absences.map(() => undefined)
    await touched.add(engine, batches)
    mark = batches.at(-1)?.mark
  }
  return absences.map((one) => (inReach(one) ? touched.levels(one.branch, one.from.position) : undefined))
}
