import { number, table } from '#dist/cli/output'
import type { Verdict } from './checker/check.js'

/** A column for each mode, and then every violation. */
export function describeVerdicts(verdicts: ReadonlyMap<string, Verdict>): string {
  const all = [...verdicts.values()]
  function rowsOf(part: 'counts' | 'faults'): string[][] {
    const names = [...new Set(all.flatMap((verdict) => Object.keys(verdict[part])))]
    return (part === 'faults' ? names.sort() : names).map((name) => {
      const counts = all.map((verdict) => verdict[part][name] ?? 0)
      return [name, ...[...counts, counts.reduce((sum, count) => sum + count)].map(number)]
    })
  }
  const violations = [...verdicts].flatMap(([mode, { violations }]) =>
    Object.entries(violations).map(
      ([kind, { count, examples }]) =>
        `${mode}, ${kind}: ${number(count)}\n${examples.map((text) => `  ${text}\n`).join('')}`,
    ),
  )
  const rows = [['', ...verdicts.keys(), 'all'], ...rowsOf('counts'), [], ...rowsOf('faults')]
  return ['', table(rows, 1), ...violations].join('\n')
}
