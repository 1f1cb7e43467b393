import type { Cursor, KeyState, Orderable, Step } from './steps.js'
import { BEFORE_FIRST, missingBefore, standing, type Version, versionName } from './version.js'

/** Keeps a cursor small. Past it the highest runs count as one, so the findings may miss a stale event. */
const MOST_RUNS = 100

type Runs = NonNullable<Cursor['unseen']>
type Noted = Pick<Step<unknown>, 'cursor' | 'finding'>

/**
 * `version` ordering that is only observed: every event applies as it comes, with a finding where
 * enforcing would have parked it or called it stale. The cursor follows the highest version seen,
 * which is where enforcing goes on from.
 */
export function stepsObservingVersions<T extends Orderable>(
  state: KeyState<T>,
  arrivals: readonly T[],
  anyStart: boolean,
): Step<T>[] {
  const taken = new Map(state.taken)
  let { cursor } = state
  return arrivals.map((event) => {
    const { version, fingerprint } = event
    if (!version) return { event, verdict: 'apply', cursor }

    const content = taken.get(versionName(version))
    taken.set(versionName(version), fingerprint)
    if (content)
      return { event, verdict: 'apply', cursor, finding: content === fingerprint ? 'stale' : 'reset' }

    const noted = anyStart && !cursor.last ? { cursor: { last: version } } : note(cursor, version)
    cursor = noted.cursor
    return { event, verdict: 'apply', ...noted }
  })
}

function note(cursor: Cursor, version: Version): Noted {
  const { last = BEFORE_FIRST, unseen = [] } = cursor
  const sameEpoch = version.epoch === last.epoch
  if (standing(version, last) !== 'behind') {
    const { from, to } = missingBefore(version, last)
    const runs = bounded([...(sameEpoch ? unseen : []), [from, to]])
    return { cursor: { last: version, unseen: runs }, finding: runs.length > 0 ? 'gap' : undefined }
  }

  const { number } = version
  const place = sameEpoch ? unseen.findIndex(([from, to]) => from <= number && number <= to) : -1
  const run = unseen[place]
  if (!run) return { cursor, finding: 'stale' }
  const runs = bounded(unseen.toSpliced(place, 1, [run[0], number - 1n], [number + 1n, run[1]]))
  return { cursor: { last, unseen: runs }, finding: place === 0 && number === run[0] ? undefined : 'gap' }
}

function bounded(runs: Runs): Runs {
  const kept = runs.filter(([from, to]) => from <= to)
  const [lower, highest] = kept.slice(MOST_RUNS - 1)
  return lower && highest ? [...kept.slice(0, MOST_RUNS - 1), [lower[0], highest[1]]] : kept
}
