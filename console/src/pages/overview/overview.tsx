import type { ConsumerStatus, HotKey, Status } from 'evenkeel'
import { Flame } from 'lucide-react'
import type { ReactNode } from 'react'
import type { TrendPoint } from '#dist/server/signals/trend'
import { useApi, useStatus } from '../../data/queries'
import { count, counted, duration, rough } from '../../format'
import { hrefOf, usePlace } from '../../navigation'
import { ConsumerSelect, Tabs } from '../../parts/filters'
import { Card, Empty, Loaded, Page, Stat } from '../../parts/layout'
import { Table } from '../../parts/table'
import { Badge, Prose } from '../../parts/text'
import { KeyLink } from '../find/links'
import { Alerts } from './alerts'
import { Charts } from './charts'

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
            <Alerts
              alerts={whole.alerts.filter((alert) => alert.consumer === (consumer ?? alert.consumer))}
            />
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

function parkedKeys({ parked }: ConsumerStatus): number {
  return Object.values(parked).reduce((sum, keys) => sum + keys)
}

function Consumers({ consumers }: { consumers: ConsumerStatus[] }): ReactNode {
  const findings = consumers.flatMap(({ name, findings }) =>
    findings.map((finding) => ({ name, ...finding })),
  )
  return (
    <>
      <Card title="Consumers">
        <Table
          rows={consumers}
          keyOf={({ name }) => name}
          columns={[
            ['Consumer', ({ name }) => <strong>{name}</strong>],
            [
              'Streams and their ordering',
              ({ streams }) => (
                <div className="row">
                  {streams.map(({ name, ordering }) => (
                    <Badge key={name} of="stream">
                      <b>{name}</b> · {ordering}
                    </Badge>
                  ))}
                </div>
              ),
              'wide',
            ],
            ['Mode', ({ mode }) => <Badge of={mode} />],
            [
              'Workers',
              ({ workers }) => <span className={workers === 0 ? 'negative' : ''}>{workers}</span>,
              'figure',
            ],
            ['Lag', ({ lag }) => count(lag), 'figure'],
            ['Parked', (one) => count(parkedKeys(one)), 'figure'],
            ['Applied', ({ applied }) => count(applied), 'figure'],
            ['Refused', ({ refused }) => count(refused), 'figure'],
          ]}
        />
      </Card>
      {findings.length > 0 && (
        <Card title="What enforcing would have acted on">
          <Table
            rows={findings}
            keyOf={({ name, stream, kind }) => [name, stream, kind]}
            columns={[
              ['Finding', ({ kind }) => <Badge of={kind} />],
              ['Consumer', ({ name }) => name],
              ['Stream', ({ stream }) => stream],
              ['Latest', ({ example }) => <Prose>{example}</Prose>, 'wide'],
              ['Events', (finding) => count(finding.count), 'figure'],
            ]}
          />
        </Card>
      )}
    </>
  )
}

function HotKeys({ keys }: { keys: HotKey[] }): ReactNode {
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
