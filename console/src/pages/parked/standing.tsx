import type { ParkedKey, Timeline } from 'evenkeel'
import type { ReactNode } from 'react'
import { useViewer } from '../../data/viewer'
import { count, counted, versions } from '../../format'
import { ActionButton } from '../../parts/actions'
import { Card, Facts, Notice } from '../../parts/layout'
import { Payload } from '../../parts/payload'
import { Table } from '../../parts/table'
import { Code, Prose, Time } from '../../parts/text'
import { EventLink, EventName } from '../find/links'
import { Version } from '../find/sighting'
import { recoveries } from './recoveries'
import { VersionTimeline } from './timeline'

/** Where a key stands in one stream, why it waits if it does, and what can be done about that. */
export function Standing({ consumer, timeline }: { consumer: string; timeline: Timeline }): ReactNode {
  const { stream, parked, versions: spans, newest, events, headEvent } = timeline
  const enforced = useViewer().consumers.some(({ name, mode }) => name === consumer && mode === 'enforce')
  return (
    <>
      <Card
        title={`Stream ${stream}`}
        aside={
          parked ? (
            <span>
              Parked <Time of={parked.since} ago />
            </span>
          ) : (
            'Not parked'
          )
        }
      >
        <div className={headEvent ? 'body split' : 'body'}>
          <div className="stack">
            {spans.length > 0 && <VersionTimeline spans={spans} enforced={enforced} />}
            {newest && <Facts of={{ 'Its newest event is of': <Time of={newest} /> }} />}
            {parked && (
              <>
                <Trouble parked={parked} />
                <div className="row">
                  {recoveries(parked).map((action, index) => (
                    <ActionButton
                      key={action.verb}
                      action={action}
                      look={index === 0 && !action.loss ? 'primary' : ''}
                    />
                  ))}
                </div>
              </>
            )}
          </div>
          {headEvent && <Payload label="The head event" text={headEvent} />}
        </div>
      </Card>
      {parked && (
        <Card
          title="Waiting events"
          aside={parked.waiting > events.length && `The first ${events.length} of ${count(parked.waiting)}`}
        >
          <Table
            rows={events}
            columns={[
              ['Type', ({ type }) => <Code>{type}</Code>],
              spans.length > 0 && ['Version', (event) => <Version of={event} />],
              ['Id', (event) => <EventLink of={event} />],
              ['Source', ({ source }) => <Code>{source}</Code>],
              ['Ingested', ({ ingestedAt }) => <Time of={ingestedAt} />],
            ]}
          />
        </Card>
      )}
    </>
  )
}

function Trouble({ parked }: { parked: ParkedKey }): ReactNode {
  const { reason, head, missing, waiting, attempts, error, retryAt } = parked
  const events = counted(waiting, 'event')
  if (missing)
    return (
      <Notice tone="warn">
        <strong>It waits for {versions(missing)}.</strong>
        <p>That holds up {events}. If the producer sends what is missing, the key goes on by itself.</p>
      </Notice>
    )
  if (reason === 'throttled' || !head)
    return (
      <Notice tone="info">
        <strong>Nothing is wrong.</strong>
        <p>It has a backlog of {events}, and gets its fair share of turns.</p>
      </Notice>
    )
  if (reason === 'reset')
    return (
      <Notice tone="bad">
        <strong>Version {head.version} came again, with other content.</strong>
        <p>
          <EventName of={head} /> reuses it, so the producer may have reset its versions. That holds up{' '}
          {events}.
        </p>
      </Notice>
    )
  return (
    <Notice tone="bad">
      <strong>
        <Prose>{error ?? ''}</Prose>
      </strong>
      <p>
        <EventName of={head} /> has failed {attempts === 1 ? 'once' : `${attempts} times`}, and{' '}
        {retryAt ? (
          <>
            is tried again <Time of={retryAt} ago />
          </>
        ) : (
          'waits for you'
        )}
        . That holds up {events}.
      </p>
    </Notice>
  )
}
