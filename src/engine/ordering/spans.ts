import {
  BEFORE_FIRST,
  compareVersions,
  type JsonRange,
  jsonRange,
  missingBefore,
  type Version,
  type VersionRange,
} from './version.js'

/**
 * A run of a key's versions. `applied` includes the refused and the ignored. `missing` ones are waited
 * for. `skipped` ones are not: they were skipped or discarded, or came before the consumer joined.
 */
export interface Span extends JsonRange {
  state: 'applied' | 'waiting' | 'missing' | 'skipped'
}

interface Runs {
  applied: readonly VersionRange[]
  waiting: readonly VersionRange[]
  /** The last version used up. */
  last: Version | undefined
  /** Whether earlier applied runs were left out. */
  cut: boolean
}

type Run = VersionRange & { state?: Span['state'] }

/** Lays a key's runs out in order, with the holes between them. After a reset, waiting runs overlap applied ones. */
export function spansOf({ applied, waiting, last = BEFORE_FIRST, cut }: Runs): Span[] {
  const runs: Run[] = [
    ...applied.map((range): Run => ({ ...range, state: 'applied' })),
    // An empty run that parts the holes behind the cursor from those ahead of it.
    { epoch: last.epoch, from: last.number + 1n, to: last.number },
    ...waiting.map((range): Run => ({ ...range, state: 'waiting' })),
  ].sort((a, b) => compareVersions(startOf(a), startOf(b)))

  const spans: Span[] = []
  let covered = cut && applied[0] ? startOf(applied[0]) : BEFORE_FIRST
  for (const run of runs) {
    const hole = missingBefore(startOf(run), covered)
    if (compareVersions(startOf(run), covered) > 0 && hole.from <= hole.to) {
      const ahead = compareVersions({ epoch: hole.epoch, number: hole.from }, last) > 0
      spans.push({ ...jsonRange(hole), state: ahead ? 'missing' : 'skipped' })
    }
    if (run.state) spans.push({ ...jsonRange(run), state: run.state })
    const end = { epoch: run.epoch, number: run.to }
    if (compareVersions(end, covered) > 0) covered = end
  }
  return spans
}

function startOf({ epoch, from }: VersionRange): Version {
  return { epoch, number: from }
}
