import type { Decision, Sighting } from 'evenkeel'
import type { Page as ListPage } from 'evenkeel/server'
import { History, SearchX } from 'lucide-react'
import type { ReactNode } from 'react'
import type { z } from 'zod'
import type { keyStory } from '#dist/server/routes/find'
import { useApi, usePage } from '../../data/queries'
import { hrefOf, usePlace } from '../../navigation'
import { Card, Empty, Loaded, Page } from '../../parts/layout'
import { List, Table } from '../../parts/table'
import { Badge, Code, Time } from '../../parts/text'
import { decisionColumns } from '../parked/decisions'
import { SetAsideCard } from '../parked/set-aside'
import { Standing } from '../parked/standing'
import { EventLink } from './links'
import { Outcome, SightingDetails, Version } from './sighting'

export type KeyStory = z.infer<typeof keyStory>

export function isUnknown({ streams, items, next, setAside }: KeyStory): boolean {
  return next === null && streams.length + items.length + setAside.length === 0
}

export function KeyPage(): ReactNode {
  const { consumer = '', key = '' } = usePlace().filters
  const story = usePage<Sighting, KeyStory>('find/key', { consumer, key, limit: 20 })
  const decisions = useApi<ListPage<Decision>>('decisions', { consumer, key, limit: 20 }).data?.items ?? []
  return (
    <Page
      title={key || 'A key'}
      about={`A key of consumer ${consumer}`}
      back={['Parked keys', hrefOf('parked')]}
      badges={story.data?.streams.map(
        ({ stream, parked }) => parked && <Badge key={stream} of={parked.reason} />,
      )}
      actions={
        <a className="button" href={hrefOf('effects', { key })}>
          Its waiting effects
        </a>
      }
    >
      <Loaded from={story}>
        {(found) =>
          isUnknown(found) ? (
            <Card>
              <Empty icon={SearchX} title="This consumer has read no event of this key" />
            </Card>
          ) : (
            <>
              {found.streams.map((timeline) => (
                <Standing key={timeline.stream} consumer={consumer} timeline={timeline} />
              ))}
              <Card title="Events that had their turn" aside="Newest first">
                <List<Sighting>
                  from={story}
                  empty={<Empty icon={History} title="None has yet" />}
                  details={(event) => <SightingDetails of={event} />}
                  columns={[
                    ['Type', ({ type }) => <Code>{type}</Code>],
                    found.items.some(({ version }) => version !== null) && [
                      'Version',
                      (event) => <Version of={event} />,
                    ],
                    ['Id', (event) => <EventLink of={event} />],
                    [
                      'Outcome',
                      ({ refusal, ignored }) => (
                        <Outcome
                          status={ignored ? 'ignored' : refusal === null ? 'applied' : 'refused'}
                          reason={refusal}
                        />
                      ),
                    ],
                    ['Processed', ({ processedAt }) => <Time of={processedAt} />],
                  ]}
                />
              </Card>
              <SetAsideCard records={found.setAside} />
              {decisions.length > 0 && (
                <Card title="Decisions" aside={<a href={hrefOf('decisions', { consumer, key })}>See all</a>}>
                  <Table rows={decisions} columns={decisionColumns} />
                </Card>
              )}
            </>
          )
        }
      </Loaded>
    </Page>
  )
}
