import type { Replay } from 'evenkeel'
import type { Page as ListPage } from 'evenkeel/server'
import { History } from 'lucide-react'
import type { ReactNode } from 'react'
import { useApi } from '../../data/queries'
import { useViewer } from '../../data/viewer'
import { count } from '../../format'
import { hrefOf } from '../../navigation'
import { ActionButton } from '../../parts/actions'
import { Card, Empty, Page } from '../../parts/layout'
import { List } from '../../parts/table'
import { Badge, Nothing, Time } from '../../parts/text'
import { Progress } from './progress'
import { startReplay } from './start'

export function ReplaysPage(): ReactNode {
  const replays = useApi<ListPage<Replay>>('replays', {}, 1000)
  const { consumers } = useViewer()
  return (
    <Page
      title="Replays"
      about="Rebuild a consumer's tables beside the live ones, compare the two, and promote the better."
      actions={
        consumers.length > 0 && (
          <ActionButton look="primary" action={startReplay(consumers.map(({ name }) => name))} />
        )
      }
    >
      <Card>
        <List
          from={replays}
          empty={
            <Empty icon={History} title="There are no replays">
              A replay runs the journal through today's code while live work goes on. By default it sends no
              mail and takes no payment.
            </Empty>
          }
          keyOf={({ consumer, name }) => [consumer, name]}
          columns={[
            ['Replay', ({ consumer, name }) => <a href={hrefOf('replay', { consumer, name })}>{name}</a>],
            ['Consumer', ({ consumer }) => consumer],
            ['State', ({ state }) => <Badge of={state} />],
            ['Started', ({ createdAt }) => <Time of={createdAt} ago />],
            ['Progress', (replay) => <Progress of={replay} />, 'wide'],
            ['Effects blocked', ({ effectsBlocked }) => count(effectsBlocked), 'figure'],
            [
              'Rows that differ',
              ({ differences }) => (differences === null ? <Nothing /> : count(differences)),
              'figure',
            ],
          ]}
        />
      </Card>
    </Page>
  )
}
