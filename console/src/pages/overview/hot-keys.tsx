import type { HotKey } from 'evenkeel'
import { Flame } from 'lucide-react'
import type { ReactNode } from 'react'
import { count, counted } from '../../format'
import { Card, Empty } from '../../parts/layout'
import { Table } from '../../parts/table'
import { KeyLink } from '../find/links'

export function HotKeys({ keys }: { keys: HotKey[] }): ReactNode {
  const most = Math.max(...keys.map(({ handled, waiting }) => handled + waiting))
  return (
    <Card title="Hottest keys" aside="In the last minute">
      {keys.length === 0 ? (
        <Empty icon={Flame} title="No key has been busy" />
      ) : (
        <Table
          rows={keys}
          keyOf={({ consumer, key }) => [consumer, key]}
          columns={[
            ['Key', (hot) => <KeyLink of={hot} />],
            [
              'Share',
              ({ handled, waiting }) => (
                <progress
                  max={most}
                  value={handled + waiting}
                  aria-label={counted(handled + waiting, 'event')}
                />
              ),
              'wide',
            ],
            ['Consumer', ({ consumer }) => consumer],
            ['Handled, at least', ({ handled }) => count(handled), 'figure'],
            ['Throttled', ({ waiting }) => count(waiting), 'figure'],
          ]}
        />
      )}
    </Card>
  )
}
