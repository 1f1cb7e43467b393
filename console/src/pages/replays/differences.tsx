import type { Comparison, Difference, Replay } from 'evenkeel'
import { CircleCheck } from 'lucide-react'
import type { ReactNode } from 'react'
import { pathOf } from '../../data/api'
import { usePage } from '../../data/queries'
import { count } from '../../format'
import { Card, Empty, Notice } from '../../parts/layout'
import { List } from '../../parts/table'
import { Badge, Code, Prose, Time } from '../../parts/text'

export function Differences({ replay, comparison }: { replay: Replay; comparison: Comparison }): ReactNode {
  const rows = usePage<Difference>(pathOf('replays', replay.consumer, replay.name, 'differences'))
  return (
    <Card
      title="Differences from live"
      aside={
        <span>
          Compared <Time of={comparison.at} ago />
        </span>
      }
    >
      <div className="body stack">
        <div className="row">
          {comparison.tables.map(({ table, differences }) => (
            <Badge key={table} of={differences > 0 ? 'stale' : 'table'}>
              {table} · {count(differences)}
            </Badge>
          ))}
        </div>
        {comparison.notes.map((note) => (
          <Notice key={note} tone="warn">
            <Prose>{note}</Prose>
          </Notice>
        ))}
      </div>
      <List
        from={rows}
        empty={replay.differences === 0 && <Empty icon={CircleCheck} title="No row differs" />}
        columns={[
          ['Row', ({ key }) => <Values of={key} />],
          ['Table', ({ table }) => <Code>{table}</Code>],
          [
            'Difference',
            ({ live, replay }) => (live && replay ? 'Changed' : live ? 'Only in live' : 'Only in the replay'),
          ],
          ['Live → replay', (difference) => <Changes of={difference} />, 'wide'],
        ]}
      />
    </Card>
  )
}

function Values({ of }: { of: Difference['key'] }): ReactNode {
  if (Object.keys(of).length === 0) return <span className="faint">No primary key</span>
  return (
    <div className="row">
      {Object.entries(of).map(([column, value]) => (
        <span key={column}>
          <span className="faint">{column}</span> <Code>{value}</Code>
        </span>
      ))}
    </div>
  )
}

/** Only the columns that differ. */
function Changes({ of: { key, live, replay } }: { of: Difference }): ReactNode {
  const columns = Object.keys(live ?? replay ?? {}).filter((column) => live?.[column] !== replay?.[column])
  const shown = columns.filter((column) => !Object.hasOwn(key, column))
  const text = (value: string | null | undefined) =>
    value === null ? <i>null</i> : <bdi>{value || <i>empty</i>}</bdi>
  return (
    <div className="changes">
      {shown.map((column) => (
        <div key={column}>
          <span className="faint">{column}</span> {live && <del className="bad">{text(live[column])}</del>}
          {live && replay && ' → '}
          {replay && <ins className="good">{text(replay[column])}</ins>}
        </div>
      ))}
    </div>
  )
}
