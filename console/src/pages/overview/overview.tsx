import type { ConsumerStatus, Status } from 'evenkeel'
import type { ReactNode } from 'react'
import type { TrendPoint } from '#dist/server/signals/trend'
import { useApi, useStatus } from '../../data/queries'
import { count, duration, rough } from '../../format'
import { hrefOf, usePlace } from '../../navigation'
import { ConsumerSelect, Tabs } from '../../parts/filters'
import { Loaded, Page, Stat } from '../../parts/layout'
import { Alerts } from './alerts'
import { Charts } from './charts'
import { Consumers, parkedKeys } from './consumers'
import { HotKeys } from './hot-keys'

const SPANS = [
  ['', '5 min'],
  ['15', '15 min'],
  ['60', '1 hour'],
] as const

export function OverviewPage(): ReactNode {
  const { consumer, minutes = '5' } = usePlace().filters
  const status = useStatus(3000)
  const trend = useApi<{ points: TrendPoint[] }>('status/trend', { consumer, minutes }, 2000)
  return (
    <Page
      title="Overview"
      about={status.data && describeStore(status.data)}
      actions={
        <>
          <ConsumerSelect />
          <Tabs name="minutes" label="Time shown" choices={SPANS} />
        </>
      }
    >
      <Loaded from={status}>
        {(whole) => (
          <>
            <Headline status={whole} consumer={consumer} latest={trend.data?.points.at(-1)} />
            <Alerts alerts={whole.alerts} />
          </>
        )}
      </Loaded>
      {(status.data || trend.data) && (
        <Loaded from={trend}>{({ points }) => <Charts points={points} />}</Loaded>
      )}
      {status.data && (
        <>
          <Consumers consumers={status.data.consumers} />
          <HotKeys keys={status.data.hotKeys.filter((hot) => hot.consumer === (consumer ?? hot.consumer))} />
        </>
      )}
    </Page>
  )
}

function describeStore({ store, log }: Status): string {
  return `${store === 'embedded' ? 'An embedded store' : 'A store on PostgreSQL'}${log === 'kafka' ? ', with its log on Kafka' : ''}.`
}

function Headline({
  status,
  consumer,
  latest,
}: {
  status: Status
  consumer?: string
  latest?: TrendPoint
}): ReactNode {
  const chosen = status.consumers.filter(({ name }) => name === (consumer ?? name))
  if (consumer && chosen.length === 0) return null
  const sum = (read: (one: ConsumerStatus) => number) => chosen.reduce((total, one) => total + read(one), 0)
  const parked = sum(parkedKeys)
  const oldest = Math.max(0, ...chosen.flatMap(({ parkedSeconds }) => Object.values(parkedSeconds)))
  const idle = chosen.filter(({ workers }) => workers === 0).map(({ name }) => name)
  return (
    <div className="stats">
      <Stat
        label="Applied a second"
        value={latest?.applied == null ? '–' : rough(latest.applied)}
        note={`${count(sum(({ applied }) => applied))} in all`}
      />
      <Stat
        label="Lag"
        value={count(consumer ? sum(({ lag }) => lag) : status.lag)}
        note={idle.length > 0 ? `No process runs ${idle.join(', ')}` : 'Events not yet handled'}
        tone={idle.length > 0 && 'bad'}
      />
      <Stat
        label="Parked keys"
        value={count(parked)}
        note={parked > 0 ? `The oldest for ${duration(oldest, 1)}` : 'No key waits'}
        tone={parked > sum(({ parked }) => parked.throttled) && 'warn'}
        href={hrefOf('parked', { consumer })}
      />
      <Stat label="Repeats dropped" value={count(sum(({ repeats }) => repeats))} note="Each counted once" />
    </div>
  )
}
