import type { ParkedKey, ParkingReason } from 'evenkeel'
import { CircleCheck } from 'lucide-react'
import type { ReactNode } from 'react'
import { usePage, useStatus } from '../../data/queries'
import { count, versions } from '../../format'
import { usePlace } from '../../navigation'
import { ActionButton } from '../../parts/actions'
import { type Choice, ConsumerSelect, Tabs } from '../../parts/filters'
import { Card, Empty, Page } from '../../parts/layout'
import { List } from '../../parts/table'
import { Badge, Prose, Time } from '../../parts/text'
import { KeyLink } from '../find/links'
import { retryAll, skipShown } from './bulk'

const REASONS: Record<ParkingReason, string> = {
  gap: 'Gap',
  failed: 'Failed',
  reset: 'Reset',
  throttled: 'Throttled',
}
const LONGEST_ERROR = 160

export function ParkedPage(): ReactNode {
  const { consumer, reason } = usePlace().filters
  const keys = usePage<ParkedKey>('parked', { consumer, reason })
  const consumers = useStatus().data?.consumers.filter(({ name }) => name === (consumer ?? name)) ?? []
  const tabs = Object.entries(REASONS).map(
    ([value, label]): Choice => [
      value,
      label,
      consumers.reduce((sum, { parked }) => sum + parked[value as ParkingReason], 0),
    ],
  )
  return (
    <Page
      title="Parked keys"
      about="Each waits in a queue of its own, while every other key goes on."
      actions={
        <>
          {reason === 'gap' && Boolean(keys.data?.items.length) && (
            <ActionButton action={skipShown(keys.data?.items ?? [])} />
          )}
          {reason === 'failed' &&
            consumers.map(
              ({ name, parked: { failed } }) =>
                failed > 0 && <ActionButton key={name} action={retryAll(name, failed)} />,
            )}
        </>
      }
    >
      <div className="toolbar">
        <Tabs name="reason" label="Reason" choices={[['', 'All'], ...tabs]} />
        <ConsumerSelect />
      </div>
      <Card>
        <List
          from={keys}
          empty={
            <Empty
              icon={CircleCheck}
              title={reason || consumer ? 'No such key is parked' : 'No key is parked'}
            >
              A key comes here when a version is missing, its handler fails, or its producer resets its
              versions.
            </Empty>
          }
          keyOf={({ consumer, key, stream }) => [consumer, key, stream]}
          columns={[
            ['Key', (parked) => <KeyLink of={parked} />],
            ['Reason', (parked) => <Badge of={parked.reason} />],
            ['Consumer', (parked) => parked.consumer],
            ['Stream', ({ stream }) => stream],
            ['Since', ({ since }) => <Time of={since} ago />],
            ['Why', (parked) => <Prose>{why(parked)}</Prose>, 'wide'],
            ['Waiting', ({ waiting }) => count(waiting), 'figure'],
          ]}
        />
      </Card>
    </Page>
  )
}

function why({ reason, missing, head, error }: ParkedKey): string {
  if (missing) return `Waits for ${versions(missing)}`
  if (reason === 'reset') return `Version ${head?.version} came again, with other content`
  if (reason === 'throttled' || error === null) return 'Waits for its turn'
  return error.length > LONGEST_ERROR ? `${error.slice(0, LONGEST_ERROR)}…` : error
}
