import { Store } from 'lucide-react'
import type { ReactNode } from 'react'
import type { BranchView } from '#dist/retail/branches/routes'
import { usePage } from '../../data/queries'
import { hrefOf, usePlace } from '../../navigation'
import { SearchBox, Tabs } from '../../parts/filters'
import { Card, Empty, Page } from '../../parts/layout'
import { List } from '../../parts/table'
import { Code, Time } from '../../parts/text'

const SILENCES = [
  ['', 'All'],
  ['1', 'Silent for an hour'],
  ['24', 'For a day'],
  ['168', 'For a week'],
] as const

export function BranchesPage(): ReactNode {
  const { branch, silentHours } = usePlace().filters
  const branches = usePage<BranchView>('branches', { branch, silentHours })
  return (
    <Page
      title="Branches"
      about="When each was last heard from. A silent branch's levels may be out of date."
    >
      <div className="toolbar">
        <Tabs name="silentHours" label="Silence" choices={SILENCES} />
        <SearchBox name="branch" label="Branch code" />
      </div>
      <Card>
        <List
          from={branches}
          empty={
            <Empty
              icon={Store}
              title={branch || silentHours ? 'No branch matches' : 'No branch has been heard from'}
            >
              A branch is listed from its first live stock event. Imported files do not count.
            </Empty>
          }
          keyOf={({ branch }) => branch}
          columns={[
            [
              'Branch',
              (one) => (
                <a href={hrefOf('stock', { branch: one.branch })}>
                  <Code>{one.branch}</Code>
                </a>
              ),
            ],
            ['Last heard', ({ lastHeardAt }) => <Time of={lastHeardAt} ago />],
            ['Over 7 days late', ({ lastLateAt }) => <Time of={lastLateAt} ago />],
            ['Wrong clock', ({ lastWrongClockAt }) => <Time of={lastWrongClockAt} ago />],
          ]}
        />
      </Card>
    </Page>
  )
}
