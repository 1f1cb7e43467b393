import { ClipboardList } from 'lucide-react'
import type { ReactNode } from 'react'
import type { OrderItem } from '#dist/retail/orders/views'
import { usePage } from '../../data/queries'
import { usePlace } from '../../navigation'
import { choicesOf, SearchBox, Select, Tabs } from '../../parts/filters'
import { Card, Empty, Page } from '../../parts/layout'
import { List } from '../../parts/table'
import { Badge, Code, Quantity, Time } from '../../parts/text'
import { KeyLink } from '../find/links'
import { LevelLink } from './links'

const STATUSES = [
  ['', 'All'],
  ['created', 'Created'],
  ['paid', 'Paid'],
  ['fulfilled', 'Fulfilled'],
  ['cancelled', 'Cancelled'],
] as const
const STOCK_STATES = choicesOf('Any stock', ['pending', 'reserved', 'short', 'released', 'shipped'])

export function OrdersPage(): ReactNode {
  const { id, branch, status, stock } = usePlace().filters
  const orders = usePage<OrderItem>('orders', { id, branch, status, stock })
  return (
    <Page
      title="Orders"
      about="Newest first. An order that waits for its first version is among the parked keys."
    >
      <div className="toolbar">
        <Tabs name="status" label="Status" choices={STATUSES} />
        <SearchBox name="id" label="Order id" />
        <SearchBox name="branch" label="Branch code" />
        <Select name="stock" label="Stock" choices={STOCK_STATES} />
      </div>
      <Card>
        <List
          from={orders}
          empty={
            <Empty
              icon={ClipboardList}
              title={id || branch || status || stock ? 'No order matches' : 'There are no orders yet'}
            />
          }
          keyOf={({ id }) => id}
          details={lines}
          columns={[
            ['Order', (order) => <KeyLink of={{ consumer: 'orders', key: order.id }} />],
            ['Status', (order) => <Badge of={order.status} />],
            ['Stock', (order) => <Badge of={order.stock} />],
            ['Branch', (order) => <Code>{order.branch}</Code>],
            ['Created', ({ createdAt }) => <Time of={createdAt} />],
            ['Lines', (order) => order.lines.length, 'figure'],
            ['Version', ({ version }) => version, 'figure'],
          ]}
        />
      </Card>
    </Page>
  )
}

function lines({ branch, lines }: OrderItem): ReactNode {
  return (
    <div>
      {[...lines.entries()].map(([place, { sku, quantity }]) => (
        <div key={place}>
          <Quantity of={quantity} /> × <LevelLink sku={sku} branch={branch} />
        </div>
      ))}
    </div>
  )
}
