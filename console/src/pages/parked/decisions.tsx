import type { Decision } from 'evenkeel'
import { ScrollText } from 'lucide-react'
import type { ReactNode } from 'react'
import { usePage } from '../../data/queries'
import { usePlace } from '../../navigation'
import { ConsumerSelect, SearchBox } from '../../parts/filters'
import { Card, Empty, Page } from '../../parts/layout'
import { type Column, List } from '../../parts/table'
import { Badge, Code, Prose, Time } from '../../parts/text'
import { KeyLink } from '../find/links'

export const decisionColumns: Column<Decision>[] = [
  ['Key', (decision) => <KeyLink of={decision} />],
  ['Action', ({ action }) => <Badge of={action} />],
  ['By', ({ by }) => <Code>{by}</Code>],
  ['When', ({ at }) => <Time of={at} />],
  [
    'What, and why',
    ({ detail, note }) => (
      <>
        <Prose>{detail}</Prose>
        {note && (
          <p className="faint">
            <Prose>{note}</Prose>
          </p>
        )}
      </>
    ),
    'wide',
  ],
]

export function DecisionsPage(): ReactNode {
  const { consumer, key } = usePlace().filters
  const decisions = usePage<Decision>('decisions', { consumer, key })
  return (
    <Page title="Decisions" about="What operators and policies did about parked keys, newest first.">
      <div className="toolbar">
        <SearchBox name="key" label="A whole key" wide />
        <ConsumerSelect />
      </div>
      <Card>
        <List
          from={decisions}
          columns={decisionColumns}
          empty={
            <Empty
              icon={ScrollText}
              title={consumer || key ? 'No decision matches' : 'Nothing has been decided'}
            >
              Each retry, skip, discard and accepted reset is recorded here, with who, when and why.
            </Empty>
          }
        />
      </Card>
    </Page>
  )
}
