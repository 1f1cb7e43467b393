import { CircleCheck } from 'lucide-react'
import { type ReactNode, useEffect, useRef } from 'react'
import type { Preview } from '#dist/retail/import/job'
import type { ImportReport } from '#dist/retail/import/report'
import { count, counted } from '../../format'
import { Card, Empty, Facts, Notice } from '../../parts/layout'
import { Table } from '../../parts/table'
import { Badge, Code, Nothing, Prose, Quantity } from '../../parts/text'

const SHOWN_CHANGES = 100

const TALLIES = {
  repeated: 'Already imported',
  live: 'Also sent live',
  skipped: 'Of quantity 0, skipped',
  merged: 'Merged into other rows',
  zeroed: 'Unlisted SKUs set to 0',
  absorbed: 'Absorbed by a later count',
  atClockChange: 'In an hour when the clocks changed',
  inFuture: 'In the future, so dated now',
  refused: 'Refused, as counts in the future',
  conflicts: 'In conflict with another import',
  parked: 'Waiting, as their SKU is parked',
} as const satisfies { [Name in keyof ImportReport]?: string }

export function Report({ report, children }: { report: ImportReport; children: ReactNode }): ReactNode {
  const { dryRun, rows, imported, reading, preview } = report
  const summary = useRef<HTMLHeadingElement>(null)
  useEffect(() => summary.current?.focus(), [])
  const tallies = Object.entries(TALLIES).map(([name, label]) => {
    const number = report[name as keyof typeof TALLIES]
    return [label, number > 0 && count(number)]
  })
  return (
    <>
      <Card title={dryRun ? 'Preview' : 'Imported'} aside={children}>
        <div className="body stack">
          <h3 ref={summary} tabIndex={-1}>
            {count(imported)} of {counted(rows, 'row')} {dryRun ? 'would be imported' : 'imported'}
          </h3>
          {report.refused + report.conflicts + report.parked > 0 && (
            <Notice tone="warn">Some rows did not apply, as counted below.</Notice>
          )}
          <Facts of={{ 'Read as': <Prose>{reading.format}</Prose>, ...Object.fromEntries(tallies) }} />
        </div>
      </Card>
      {preview && (
        <>
          <Card title="How each column is read">
            <Table
              rows={reading.columns}
              dimmed={({ role }) => role === null}
              columns={[
                ['Column', ({ name }) => <Code>{name}</Code>],
                ['Role', ({ role }) => <Badge of={role ? 'applied' : 'ignored'}>{role ?? 'ignored'}</Badge>],
                ['Example', ({ example }) => (example ? <Code>{example}</Code> : <Nothing />)],
                [
                  'Read as',
                  ({ readAs, note }) => (
                    <>
                      {readAs ? <Code>{readAs}</Code> : <Nothing />}
                      {note && (
                        <p className="faint">
                          <Prose>{`It has ${note}`}</Prose>
                        </p>
                      )}
                    </>
                  ),
                  'wide',
                ],
              ]}
            />
          </Card>
          <Changes preview={preview} />
        </>
      )}
    </>
  )
}

function Changes({ preview: { changes, more } }: { preview: Preview }): ReactNode {
  const shown = changes.slice(0, SHOWN_CHANGES)
  const ofLevels = shown[0]?.branch !== undefined
  const value = (text: string) => (ofLevels ? <Quantity of={text} /> : <Prose>{text}</Prose>)
  const kind = ofLevels ? 'figure' : 'wide'
  return (
    <Card
      title="What would change"
      aside={
        (more || changes.length > shown.length) &&
        `The first ${shown.length} of ${more ? 'at least ' : ''}${count(changes.length)}`
      }
    >
      {shown.length === 0 ? (
        <Empty
          icon={CircleCheck}
          title={more ? 'None of the first levels would change' : 'Nothing would change'}
        />
      ) : (
        <Table
          rows={shown}
          columns={[
            ['SKU', ({ sku }) => <Code>{sku}</Code>],
            ofLevels && ['Branch', ({ branch }) => <Code>{branch}</Code>],
            ['Now', ({ from }) => (from === null ? <Badge of="new" /> : value(from)), kind],
            ['After', ({ to }) => value(to), kind],
          ]}
        />
      )}
    </Card>
  )
}
