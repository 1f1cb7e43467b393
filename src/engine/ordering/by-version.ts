import type { KeyState, Orderable, Plan, Step } from './steps.js'
import { compareVersions, standing, type Version, versionName } from './version.js'

/** `version` ordering. With `anyStart`, a key's first event is next whatever its version. */
export function planByVersion<T extends Orderable>(
  state: KeyState<T>,
  arrivals: readonly T[],
  anyStart: boolean,
): Plan<T> {
  const steps: Step<T>[] = []
  const early = [...state.early]
  const taken = new Map(state.taken)
  const lastLoaded = state.early.at(-1)
  let { cursor } = state

  const standingOf = (version: Version) => standing(version, cursor.last, anyStart)

  function take(event: T, verdict: Step<T>['verdict']): void {
    const { version } = event
    if (version && verdict === 'passed-over') taken.delete(versionName(version))
    if (version && (verdict === 'apply' || verdict === 'gap'))
      taken.set(versionName(version), event.fingerprint)
    if (version && verdict === 'apply') cursor = { last: version }
    if (verdict === 'gap')
      early.splice(early.findLastIndex((other) => compare(other, event) < 0) + 1, 0, event)
    steps.push({ event, verdict, cursor })
  }

  /** Takes the early events whose wait is over. False if one that was not loaded may be among them. */
  function release(): boolean {
    for (;;) {
      const [first] = early
      if (state.moreEarly && !(first && lastLoaded && compare(first, lastLoaded) <= 0)) return false
      const place = first ? standingOf(first.version as Version) : 'ahead'
      if (place === 'ahead') return true
      take(early.shift() as T, place === 'next' ? 'apply' : 'passed-over')
    }
  }

  function verdictOf({ version, fingerprint }: T): Step<T>['verdict'] {
    if (!version) return 'apply'
    const content = taken.get(versionName(version))
    if (content) return content === fingerprint ? 'duplicate-version' : 'reset'
    return VERDICT_OF[standingOf(version)]
  }

  let complete = release()
  for (const event of arrivals) {
    if (!complete) break
    const verdict = verdictOf(event)
    take(event, verdict)
    if (verdict === 'reset') break
    complete = release()
  }
  return { steps, complete, firstEarly: early[0] }
}

const VERDICT_OF = { behind: 'passed-over', next: 'apply', ahead: 'gap' } as const

/** Only an event with a version can be early. */
function compare(a: Orderable, b: Orderable): number {
  return compareVersions(a.version as Version, b.version as Version)
}
