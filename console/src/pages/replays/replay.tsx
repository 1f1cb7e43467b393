import type { Replay } from 'evenkeel'
import type { Page as ListPage } from 'evenkeel/server'
import { SearchX } from 'lucide-react'
import type { ReactNode } from 'react'
import { useApi } from '../../data/queries'
import { useViewer } from '../../data/viewer'
import { count, counted, rough } from '../../format'
import { hrefOf, usePlace } from '../../navigation'
import { ActionButton } from '../../parts/actions'
import { Card, Empty, Facts, Loaded, Notice, Page, Stat } from '../../parts/layout'
import { Badge, Code, Prose, Time } from '../../parts/text'
import { Differences } from './differences'
import { Progress } from './progress'
import { steeringOf } from './steering'

export function ReplayPage(): ReactNode {
  const { consumer = '', name = '' } = usePlace().filters
  const replays = useApi<ListPage<Replay>>('replays', {}, 1000)
  const own = replays.data?.items.filter((replay) => replay.consumer === consumer)
  const replay = own?.find((one) => one.name === name)
  const ownsTables = useViewer().consumers.some((one) => one.name === consumer && one.ownsTables)
  const actions =
    replay &&
    steeringOf(
      replay,
      ownsTables,
      own?.find(({ previous }) => previous),
    )
  return (
    <Page
      title={name || 'A replay'}
      about={`A replay of consumer ${consumer}`}
      back={['Replays', hrefOf('replays')]}
      badges={replay && <Badge of={replay.state} />}
      actions={actions?.map((action) => (
        <ActionButton
          key={action.verb}
          action={action}
          look={['Promote', 'Resume'].includes(action.verb) ? 'primary' : ''}
        />
      ))}
    >
      <Loaded from={replays}>
        {() =>
          replay ? (
            <Report replay={replay} />
          ) : (
            <Card>
              <Empty icon={SearchX} title="There is no such replay" />
            </Card>
          )
        }
      </Loaded>
    </Page>
  )
}

function Report({ replay }: { replay: Replay }): ReactNode {
  const { state, error, mixed, events, perSecond, rate, differences, otherOutcomes, promoted, keys } = replay
  return (
    <>
      {error && (
        <Notice tone={state === 'failed' ? 'bad' : 'warn'}>
          <Prose>{error}</Prose>
        </Notice>
      )}
      {mixed && <Notice tone="warn">Processes that may have different code have run this replay.</Notice>}
      <div className="stats">
        <Stat
          label="Events replayed"
          value={count(events)}
          note={perSecond !== null && `${rough(perSecond)} a second`}
        />
        <Stat
          label="Effects blocked"
          value={count(replay.effectsBlocked)}
          note={byName(replay.blocked) || 'None was declared'}
        />
        <Stat
          label="Rows that differ"
          value={differences === null ? '–' : count(differences)}
          tone={Boolean(differences) && 'warn'}
          note={differences === null ? 'Not compared' : 'By the latest comparison'}
        />
        <Stat
          label="Other outcomes"
          value={count(otherOutcomes)}
          tone={otherOutcomes > 0 && 'warn'}
          note="Now refused, or no longer"
        />
      </div>
      <Card>
        <div className="body stack">
          <Progress of={replay} />
          <Facts
            of={{
              Started: <Time of={replay.createdAt} />,
              Schema: <Code>{replay.schema}</Code>,
              Limit: rate === null ? 'None' : `${rough(rate)} a second`,
              Keys:
                keys === null ? (
                  'All'
                ) : keys.length === 1 ? (
                  <Code>{keys[0]}</Code>
                ) : (
                  counted(keys.length, 'key')
                ),
              Effects:
                replay.effects === 'block'
                  ? 'Blocked'
                  : `Sent if never queued. So far: ${byName(replay.queued) || 'none'}`,
              Promoted: promoted && (
                <>
                  <Time of={promoted.at} /> by <Code>{promoted.by}</Code>
                </>
              ),
              Why: promoted?.note && <Prose>{promoted.note}</Prose>,
            }}
          />
        </div>
      </Card>
      {replay.comparison && <Differences replay={replay} comparison={replay.comparison} />}
    </>
  )
}

function byName(counts: Record<string, number>): string {
  return Object.entries(counts)
    .map(([name, number]) => `${count(number)} ${name}`)
    .join(', ')
}
