import { ArrowLeftRight } from 'lucide-react'
import type { ReactNode } from 'react'
import type { z } from 'zod'
import type { transferView } from '#dist/retail/stock/transfers/routes'
import { usePage } from '../../data/queries'
import { usePlace } from '../../navigation'
import { SearchBox, Tabs } from '../../parts/filters'
import { Card, Empty, Page } from '../../parts/layout'
import { List } from '../../parts/table'
import { Code, Quantity, Time } from '../../parts/text'
import { LevelLink } from './links'

const KINDS = [
  ['', 'All'],
  ['true', 'In transit'],
] as const

export function TransfersPage(): ReactNode {
  const { sku, branch, open } = usePlace().filters
  const transfers = usePage<z.infer<typeof transferView>>('transfers', { sku, branch, open })
  return (
    <Page title="Transfers" about="Stock between two branches, and what became of it.">
      <div className="toolbar">
        <Tabs name="open" label="Which transfers" choices={KINDS} />
        <SearchBox name="sku" label="A whole SKU" />
        <SearchBox name="branch" label="Branch code" />
      </div>
      <Card>
        <List
          from={transfers}
          empty={
            <Empty
              icon={ArrowLeftRight}
              title={sku || branch || open ? 'No transfer matches' : 'Nothing has been transferred'}
            />
          }
          keyOf={({ sku, transfer }) => [sku, transfer]}
          columns={[
            [
              'Transfer',
              ({ transfer }) => (
                <strong>
                  <Code>{transfer}</Code>
                </strong>
              ),
            ],
            ['SKU', (one) => <Code>{one.sku}</Code>],
            ['From', (one) => <LevelLink sku={one.sku} branch={one.from} show="branch" />],
            ['To', (one) => <LevelLink sku={one.sku} branch={one.to} show="branch" />],
            ['Dispatched', ({ sentAt }) => <Time of={sentAt} ago />],
            ['Sent', ({ quantity }) => <Quantity of={quantity} />, 'figure'],
            ['In transit', ({ inTransit }) => <Quantity of={inTransit} />, 'figure'],
            ['Received', ({ received }) => <Quantity of={received} />, 'figure'],
            ['Damaged', ({ damaged }) => <Quantity of={damaged} />, 'figure'],
            ['Returned', ({ returned }) => <Quantity of={returned} />, 'figure'],
          ]}
        />
      </Card>
    </Page>
  )
}
