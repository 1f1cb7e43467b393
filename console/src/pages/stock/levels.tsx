import { Boxes } from 'lucide-react'
import type { ReactNode } from 'react'
import type { FoundLevel } from '#dist/retail/stock/search'
import { usePage } from '../../data/queries'
import { usePlace } from '../../navigation'
import { SearchBox, Tabs } from '../../parts/filters'
import { Card, Empty, Page } from '../../parts/layout'
import { List } from '../../parts/table'
import { Badge, Code, Nothing, Quantity } from '../../parts/text'
import { LevelLink } from './links'

const KINDS = [
  ['', 'All'],
  ['negative', 'Negative'],
  ['low', 'Low'],
] as const

export function LevelsPage(): ReactNode {
  const { text, branch, only } = usePlace().filters
  const levels = usePage<FoundLevel>('stock/search', { text, branch, only })
  return (
    <Page title="Levels" about="What each branch has of each SKU, by all that is known now.">
      <div className="toolbar">
        <Tabs name="only" label="Which levels" choices={KINDS} />
        <SearchBox name="text" label="SKU, name or branch" wide />
        <SearchBox name="branch" label="At branch" />
      </div>
      <Card>
        <List
          from={levels}
          empty={
            text || branch || only ? (
              <Empty icon={Boxes} title="No level matches" />
            ) : (
              <Empty icon={Boxes} title="There is no stock yet">
                Import an opening count, or have a branch send its first event.
              </Empty>
            )
          }
          keyOf={({ sku, branch }) => [sku, branch]}
          columns={[
            [
              'SKU',
              (level) => (
                <div className="row">
                  <LevelLink {...level} /> <Shortage of={level} />
                </div>
              ),
            ],
            ['Name', ({ name }) => (name ? <bdi className="prose">{name}</bdi> : <Nothing />), 'wide'],
            ['Branch', (level) => <Code>{level.branch}</Code>],
            ['On hand', ({ onHand }) => <Quantity of={onHand} />, 'figure'],
            ['Available', ({ available }) => <Quantity of={available} />, 'figure'],
            ['Reserved', ({ reserved }) => <Quantity of={reserved} />, 'figure'],
            ['In transit', ({ inTransit }) => <Quantity of={inTransit} />, 'figure'],
          ]}
        />
      </Card>
    </Page>
  )
}

export function Shortage({ of: { onHand, low } }: { of: FoundLevel }): ReactNode {
  return onHand.startsWith('-') ? <Badge of="negative" /> : low && <Badge of="low" />
}
