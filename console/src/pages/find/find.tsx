import { Hourglass, SearchX } from 'lucide-react'
import type { ReactNode, SubmitEvent } from 'react'
import type { z } from 'zod'
import type { eventStory } from '#dist/server/routes/find'
import { useApi } from '../../data/queries'
import { useViewer } from '../../data/viewer'
import { counted } from '../../format'
import { hrefOf, usePlace } from '../../navigation'
import { Field, valuesOf } from '../../parts/field'
import { Card, Empty, Facts, Loaded, Page } from '../../parts/layout'
import { Badge, Code, Time } from '../../parts/text'
import { SetAsideCard } from '../parked/set-aside'
import { isUnknown, type KeyStory } from './key'
import { KeyLink } from './links'
import { Outcome, SightingDetails, Version } from './sighting'

export function FindPage(): ReactNode {
  const { key, source, id } = usePlace().filters
  const { consumers } = useViewer()
  return (
    <Page title="Find" about="See what happened to an event, or to all the events of a key.">
      <div className="columns">
        <Card title="A key">
          <form className="body stack" onSubmit={submit} key={key}>
            <Field
              label="Key"
              name="key"
              defaultValue={key}
              hint="The events' subject, such as a SKU or an order's id."
              required
            />
            <div>
              <button type="submit" className="button primary">
                Find the key
              </button>
            </div>
          </form>
        </Card>
        <Card title="An event">
          <form className="body stack" onSubmit={submit} key={`${source} ${id}`}>
            <div className="fields">
              <Field
                label="Source"
                name="source"
                defaultValue={source}
                hint="Both, exactly as they were sent."
                required
              />
              <Field label="Id" name="id" defaultValue={id} required />
            </div>
            <div>
              <button type="submit" className="button primary">
                Find the event
              </button>
            </div>
          </form>
        </Card>
      </div>
      {key && consumers.map(({ name }) => <KeyFound key={name} consumer={name} wanted={key} />)}
      {source && id && <EventFound source={source} id={id} />}
    </Page>
  )
}

function submit(event: SubmitEvent<HTMLFormElement>): void {
  event.preventDefault()
  location.assign(hrefOf('find', valuesOf(event.currentTarget)))
}

function KeyFound({ consumer, wanted }: { consumer: string; wanted: string }): ReactNode {
  const story = useApi<KeyStory>('find/key', { consumer, key: wanted, limit: 1 })
  return (
    <Card title={`Consumer ${consumer}`}>
      <Loaded from={story}>
        {(found) => {
          if (isUnknown(found)) return <p className="body faint">It has read no event of this key.</p>
          const [latest] = found.items
          const parked = found.streams.flatMap(({ parked }) => parked ?? [])
          return (
            <div className="body">
              <Facts
                of={{
                  Key: <KeyLink of={{ consumer, key: latest?.key ?? parked[0]?.key ?? wanted }} />,
                  State:
                    parked.length > 0 ? (
                      parked.map(({ stream, reason, waiting }) => (
                        <Outcome
                          key={stream}
                          status={reason}
                          reason={`${counted(waiting, 'event')} waiting in ${stream}`}
                        />
                      ))
                    ) : (
                      <Badge of="live">not parked</Badge>
                    ),
                  'Latest event': latest && <Code>{latest.type}</Code>,
                  Processed: latest && <Time of={latest.processedAt} ago />,
                }}
              />
            </div>
          )
        }}
      </Loaded>
    </Card>
  )
}

function EventFound({ source, id }: { source: string; id: string }): ReactNode {
  const story = useApi<z.infer<typeof eventStory>>('find/event', { source, id })
  return (
    <Loaded from={story}>
      {({ unread, consumers, setAside }) => (
        <>
          {consumers.length === 0 && (
            <Card>
              <Unread unread={unread} />
            </Card>
          )}
          {consumers.map(({ consumer, sighting, ...outcome }) => (
            <Card key={consumer} title={`Consumer ${consumer}`} aside={<Outcome {...outcome} />}>
              <div className="body stack">
                {sighting ? (
                  <>
                    <Facts
                      of={{
                        Type: <Code>{sighting.type}</Code>,
                        Key: <KeyLink of={{ consumer, key: sighting.key }} />,
                        Version: sighting.version !== null && <Version of={sighting} />,
                      }}
                    />
                    <SightingDetails of={sighting} />
                  </>
                ) : (
                  <p className="faint">It was not applied, so the journal does not hold it.</p>
                )}
              </div>
            </Card>
          ))}
          <SetAsideCard records={setAside} />
        </>
      )}
    </Loaded>
  )
}

function Unread({ unread }: { unread: boolean | null }): ReactNode {
  if (unread === false)
    return (
      <Empty icon={SearchX} title="No consumer has such an event, read or unread">
        The source and the id must match to the letter. If you lack one of them, find the event's key.
      </Empty>
    )
  return (
    <Empty icon={Hourglass} title="No consumer has read it">
      {unread
        ? 'It is safe in the log, and waits for its turn.'
        : 'It may be in the log, which cannot be searched now.'}
    </Empty>
  )
}
