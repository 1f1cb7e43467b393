import { quote } from 'evenkeel'
import type { Preview } from '../../retail/import/job.js'
import type { Account } from '../../retail/import/reading/account.js'
import type { ImportReport } from '../../retail/import/report.js'
import { number, plain, short, table } from '../output.js'

const SHOWN_CHANGES = 20

export function describeImport(report: ImportReport): string {
  const { file, id, dryRun, reading, preview } = report
  const parts: [number, string][] = [
    [report.repeated, 'already imported'],
    [report.live, 'sent live'],
    [report.skipped, 'of quantity 0 skipped'],
    [report.merged, 'merged into others'],
    [report.refused, 'refused'],
    [report.conflicts, 'in conflict'],
    [report.parked, 'parked'],
  ]
  const notes: [number, string][] = [
    [report.zeroed, 'Unlisted SKUs counted as 0'],
    [report.absorbed, "Rows dated before a later count, which leave today's levels as they are"],
    [report.atClockChange, 'Rows in an hour when the clocks changed, read by the offset before the change'],
    [report.inFuture, 'Rows dated in the future, which count as of now'],
  ]
  const rest = parts.filter(([count]) => count > 0).map(([count, what]) => `, ${number(count)} ${what}`)
  const total = `${number(report.imported)} of ${number(report.rows)} rows`
  const columns = Object.entries(report.columns).map(([role, name]) => `${role}=${quote(name)}`)
  const lines = [
    `${file}: ${total} ${dryRun ? 'would be imported' : 'imported'}${rest.join('')} (${dryRun ? 'dry run' : `import ${id}`})`,
    dryRun ? `  Read as ${reading.format}` : `  Columns: ${columns.join(', ')}`,
    ...reading.columns.flatMap(({ name, note }) => (note ? [`  ${quote(name)} has ${note}`] : [])),
    ...notes.filter(([count]) => count > 0).map(([count, what]) => `  ${what}: ${number(count)}`),
  ]
  const summary = lines.map((line) => `${plain(line)}\n`).join('')
  return preview ? [summary, describeColumns(reading), describeChanges(preview), ''].join('\n') : summary
}

function describeColumns({ columns }: Account): string {
  const rows = columns.map(({ name, role, example = '', readAs = '' }) =>
    [name, role ?? 'ignored', example, readAs].map(short),
  )
  return table([['COLUMN', 'ROLE', 'EXAMPLE', 'READ AS'], ...rows], 4)
}

function describeChanges({ changes, more }: Preview): string {
  if (changes.length === 0)
    return more ? 'None of the first levels would change.\n' : 'Nothing would change.\n'
  const shown = changes.slice(0, SHOWN_CHANGES)
  const text =
    shown[0]?.branch === undefined
      ? table(
          [
            ['SKU', 'NOW', 'AFTER'],
            ...shown.map(({ sku, from, to }) => [sku, short(from ?? 'new'), short(to)]),
          ],
          3,
        )
      : table(
          [
            ['SKU', 'BRANCH', 'ON HAND', 'AFTER'],
            ...shown.map(({ sku, branch = '', from, to }) => [sku, branch, from ?? '', to]),
          ],
          2,
        )
  const left = changes.length - shown.length
  if (left === 0) return more ? `${text}There may be more.\n` : text
  return `${text}And ${more ? 'at least ' : ''}${number(left)} more. --json lists up to 1,000.\n`
}
