import type { Page as ListPage } from 'evenkeel/server'
import { SearchX } from 'lucide-react'
import type { ReactNode } from 'react'
import type { z } from 'zod'
import type { course } from '#dist/retail/stock/course'
import type { HistoryItem } from '#dist/retail/stock/history'
import type { FoundLevel } from '#dist/retail/stock/search'
import { useApi, usePage } from '../../data/queries'
import { count, duration, quantity, rough } from '../../format'
import { hrefOf, usePlace } from '../../navigation'
import { Chart } from '../../parts/chart'
import { Card, Empty, Loaded, Page, Stat } from '../../parts/layout'
import { List } from '../../parts/table'
import { Badge, Code, Nothing, Prose, Quantity, Time } from '../../parts/text'
import { EventLink } from '../find/links'
import { Shortage } from './levels'

/** A movement that took this long to arrive is marked. The ledger itself flags only those over 7 days old. */
const LATE_AFTER_SECONDS = 3600

const ENTRIES: Partial<Record<string, string>> = {
  StockAdjustmentRequested: 'Adjustment',
  StockMovementRecorded: 'Movement',
  StockCounted: 'Count',
  StockEntryVoided: 'Void',
  StockReservationCommitted: 'Reservation committed',
  OrderLineShipped: 'Order shipped',
  StockTransferRequested: 'Transfer sent',
  StockTransferReceived: 'Transfer received',
  StockTransferCancelled: 'Transfer cancelled',
}

export function LevelPage(): ReactNode {
  const { sku, branch } = usePlace().filters
  if (sku && branch) return <Level sku={sku} branch={branch} />
  return (
    <Page title="A level" back={['Levels', hrefOf('stock')]}>
      <Empty icon={SearchX} title="This address lacks a SKU or a branch" />
    </Page>
  )
}

function Level({ sku, branch }: { sku: string; branch: string }): ReactNode {
  const found = useApi<ListPage<FoundLevel>>('stock/search', { sku, branch })
  const history = usePage<HistoryItem>('movements', { sku, branch, newest: true })
  const [level] = found.data?.items ?? []
  return (
    <Page
      title={sku}
      about={
        <>
          {level?.name && (
            <>
              <bdi>{level.name}</bdi>,{' '}
            </>
          )}
          at branch <Code>{branch}</Code>
        </>
      }
      back={['Levels', hrefOf('stock')]}
      badges={level && <Shortage of={level} />}
      actions={
        <a className="button" href={hrefOf('key', { consumer: 'stock', key: sku })}>
          This SKU's events
        </a>
      }
    >
      {level && (
        <div className="stats">
          <Stat
            label="On hand"
            value={<Quantity of={level.onHand} />}
            note={level.reorderLevel && `Reorder at ${quantity(level.reorderLevel)}`}
          />
          <Stat label="Reserved" value={<Quantity of={level.reserved} />} />
          <Stat label="Available" value={<Quantity of={level.available} />} />
          <Stat label="In transit" value={<Quantity of={level.inTransit} />} />
        </div>
      )}
      <Course sku={sku} branch={branch} />
      <Card title="Movements" aside="Newest first, by when they happened">
        <List
          from={history}
          empty={<Empty icon={SearchX} title="Nothing has moved here" />}
          dimmed={({ absorbed, voidedBy }) => absorbed || voidedBy !== undefined}
          columns={[
            ['When', ({ time }) => <Time of={time} />],
            ['Entry', ({ type }) => ENTRIES[type] ?? type],
            ['Quantity', amount, 'figure'],
            ['Event', (entry) => <EventLink of={entry} />],
            ['Notes', notes, 'wide'],
          ]}
        />
      </Card>
    </Page>
  )
}

function Course({ sku, branch }: { sku: string; branch: string }): ReactNode {
  const asked = useApi<z.infer<typeof course>>('stock/course', { sku, branch })
  if (asked.data?.points.length === 0 || (!asked.data && asked.error?.isOutage)) return null
  return (
    <Card
      title="On hand over time"
      aside={asked.data?.more && `The latest ${count(asked.data.points.length)} entries`}
    >
      <Loaded from={asked}>
        {({ points: past }) => {
          // The last level holds until now.
          const points = [...past, ...past.slice(-1).map((last) => ({ ...last, time: '', counted: false }))]
          const texts = points.map(({ onHand }) => quantity(onHand))
          return (
            <Chart
              label="On hand over time, with the counts marked"
              height={220}
              timesMs={points.map(({ time }) =>
                time ? Date.parse(time) : Math.max(asked.dataUpdatedAt, Date.parse(past.at(-1)?.time ?? '')),
              )}
              format={rough}
              series={[
                {
                  label: 'On hand',
                  colour: 'accent',
                  shape: 'steps',
                  texts,
                  values: points.map(({ onHand }) => Number(onHand)),
                },
                {
                  label: 'Count',
                  colour: 'blue',
                  shape: 'marks',
                  texts,
                  values: points.map(({ onHand, counted }) => (counted ? Number(onHand) : null)),
                },
              ]}
            />
          )
        }}
      </Loaded>
    </Card>
  )
}

function amount({ delta, quantity: counted }: HistoryItem): ReactNode {
  if (delta !== undefined) return <Quantity of={delta} signed />
  return counted === undefined ? <Nothing /> : <strong>= {quantity(counted)}</strong>
}

function notes({
  time,
  ingestedAt,
  flag,
  absorbed,
  voidedBy,
  variance,
  importId,
  reason,
}: HistoryItem): ReactNode {
  const seconds = (Date.parse(ingestedAt) - Date.parse(time)) / 1000
  return (
    <div className="row">
      {variance !== undefined && (
        <Badge of="count">
          variance <Quantity of={variance} signed />
        </Badge>
      )}
      {!importId && seconds > LATE_AFTER_SECONDS && <Badge of="late">{duration(seconds, 1)} late</Badge>}
      {flag === 'wrong-clock' && <Badge of={flag}>wrong clock</Badge>}
      {absorbed && <Badge of="absorbed">absorbed by a count</Badge>}
      {voidedBy && <Badge of="voided" />}
      {importId && <Badge of="import">imported</Badge>}
      {reason && <Prose>{reason}</Prose>}
    </div>
  )
}
