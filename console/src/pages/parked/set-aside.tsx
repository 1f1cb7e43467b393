import type { SetAsideRecord } from 'evenkeel'
import { CircleCheck } from 'lucide-react'
import type { ReactNode } from 'react'
import { usePage, useStatus } from '../../data/queries'
import { usePlace } from '../../navigation'
import { ActionButton } from '../../parts/actions'
import { type Choice, Tabs } from '../../parts/filters'
import { Card, Empty, Facts, Page } from '../../parts/layout'
import { Payload } from '../../parts/payload'
import { type Column, List, Table } from '../../parts/table'
import { Badge, Code, Prose, Time } from '../../parts/text'
import { EventLink, KeyLink } from '../find/links'
import { Losses } from './losses'
import { sendEvent } from './send-event'

type Kept = Omit<SetAsideRecord, 'number'>

const LISTS = [
  {
    path: 'dead-letters',
    label: 'Dead letters',
    about: 'Records that could not be read. Mend the producer, and send each again.',
  },
  {
    path: 'conflicts',
    label: 'Conflicts',
    about: "Events that reused another's source and id. Send what should count under a new id.",
  },
  { path: 'stale', label: 'Stale', about: 'Events that came after their version was passed over.' },
  { path: 'discarded', label: 'Discarded', about: 'Events that an operator discarded.' },
  { path: 'losses', label: 'Lost on Kafka', about: 'What Kafka lost before a consumer had read it.' },
] as const

export function SetAsidePage(): ReactNode {
  const { list } = usePlace().filters
  const shown = LISTS.find(({ path }) => path === list) ?? LISTS[0]
  const onKafka = useStatus().data?.log === 'kafka'
  const tabs = LISTS.filter((one) => one.path !== 'losses' || onKafka || one === shown).map(
    ({ path, label }, index): Choice => [index === 0 ? '' : path, label],
  )
  return (
    <Page title="Dead letters" about={shown.about}>
      <div className="toolbar">
        <Tabs name="list" label="Kind" choices={tabs} />
      </div>
      <Card>{shown.path === 'losses' ? <Losses /> : <Records path={shown.path} />}</Card>
    </Page>
  )
}

function Records({ path }: { path: string }): ReactNode {
  const records = usePage<Kept>(path, { newest: true, limit: 20 })
  return (
    <List
      from={records}
      columns={COLUMNS}
      details={details}
      empty={
        <Empty icon={CircleCheck} title="There are none">
          Nothing is dropped in silence. A record that is not applied is kept here, whole.
        </Empty>
      }
    />
  )
}

export function SetAsideCard({ records }: { records: Kept[] }): ReactNode {
  if (records.length === 0) return null
  return (
    <Card title="Kept, and not applied">
      <Table rows={records} columns={COLUMNS} details={details} />
    </Card>
  )
}

const CAUSES = {
  'dead-letter': 'It cannot be read.',
  conflict: 'An event with other content had this source and id first.',
  stale: 'Its version had been passed over.',
  discarded: 'An operator discarded it.',
}

const COLUMNS: Column<Kept>[] = [
  ['Kind', ({ kind }) => <Badge of={kind} />],
  ['Key', (record) => <KeyLink of={record} />],
  ['Id', (record) => <EventLink of={record} />],
  ['Consumer', ({ consumer }) => consumer],
  ['Why', ({ kind, error }) => <Prose>{error ?? CAUSES[kind]}</Prose>, 'wide'],
  ['Ingested', ({ ingestedAt }) => <Time of={ingestedAt} />],
]

function details({ kind, stream, source, event, base64, kafka }: Kept): ReactNode {
  return (
    <>
      <Facts
        of={{
          Stream: stream,
          Source: source && <Code>{source}</Code>,
          'Place on Kafka': kafka && `${kafka.topic}, partition ${kafka.partition}, offset ${kafka.offset}`,
        }}
      />
      <Payload text={event} />
      {base64 && <Payload label="Its bytes, in base64" text={base64} />}
      {kafka && (
        <Payload
          label="Its key and headers"
          text={JSON.stringify({ key: kafka.key, headers: kafka.headers })}
        />
      )}
      {kind === 'dead-letter' && (
        <div className="row">
          <ActionButton
            action={sendEvent(
              'Send a mended copy',
              'The same id will do, and the dead letter stays on record.',
              // Bytes that are not UTF-8 have lost characters as text.
              base64 ? '' : event,
            )}
          />
        </div>
      )}
    </>
  )
}
