import type { EffectCounts, QueuedEffect } from 'evenkeel'
import { CircleCheck } from 'lucide-react'
import type { ReactNode } from 'react'
import { post } from '../data/api'
import { usePage, useStatus } from '../data/queries'
import { count, counted } from '../format'
import { hrefOf, usePlace } from '../navigation'
import { type Action, ActionButton } from '../parts/actions'
import { choicesOf, SearchBox, Select, Tabs } from '../parts/filters'
import { Card, Empty, Facts, Notice, Page } from '../parts/layout'
import { Payload } from '../parts/payload'
import { List, Table } from '../parts/table'
import { Badge, Code, Nothing, Prose, Time } from '../parts/text'
import { KeyLink } from './find/links'

const STATES = [
  ['', 'Undelivered'],
  ['failed', 'Failed'],
  ['pending', 'Pending'],
  ['behind', 'Behind'],
  ['cancelled', 'Cancelled'],
] as const

const RELEASE: Action = {
  verb: 'Release',
  title: 'Release all effects',
  body: (
    <p>
      Every waiting effect goes out. After a restore some have gone out before: a webhook's receiver can tell
      by the idempotency key, but mail arrives twice. Give up on those first.
    </p>
  ),
  signed: true,
  async run({ by, note }) {
    await post('effects/release', { by, note })
    return 'Effects are released.'
  },
}

export function EffectsPage(): ReactNode {
  const { name, state, key } = usePlace().filters
  const effects = usePage<QueuedEffect>('effects', { name, state, key })
  const { effects: counts = [], alerts = [] } = useStatus().data ?? {}
  const hold = alerts.find(({ kind }) => kind === 'effects-held')
  return (
    <Page title="Effects" about="Webhooks, email and further events, on their way out of the outbox.">
      {hold && (
        <Notice tone="warn">
          <p>
            <Prose>{hold.message}</Prose>
          </p>
          <div className="row">
            <ActionButton action={RELEASE} />
          </div>
        </Notice>
      )}
      {counts.length > 0 && <Totals counts={counts} />}
      <div className="toolbar">
        <Tabs name="state" label="State" choices={STATES} />
        <SearchBox name="key" label="A whole key" />
        <Select
          name="name"
          label="Effect"
          choices={choicesOf(
            'All effects',
            counts.map(({ name }) => name),
          )}
        />
      </div>
      <Card>
        <List
          from={effects}
          empty={
            <Empty
              icon={CircleCheck}
              title={name || state || key ? 'No effect matches' : 'No effect is waiting'}
            >
              An effect leaves the outbox when it is delivered.
            </Empty>
          }
          keyOf={({ number }) => number}
          details={details}
          columns={[
            ['Business key', ({ businessKey }) => <Code>{businessKey}</Code>],
            ['Effect', (effect) => <Code>{effect.name}</Code>],
            ['State', (effect) => <Badge of={effect.state} />],
            ['Attempts', ({ attempts }) => attempts, 'figure'],
            ['Last error', ({ error }) => (error ? <Prose>{error}</Prose> : <Nothing />), 'wide'],
            ['Actions', buttons, 'actions'],
          ]}
        />
      </Card>
    </Page>
  )
}

function Totals({ counts }: { counts: EffectCounts[] }): ReactNode {
  return (
    <Card>
      <Table
        rows={counts}
        keyOf={({ name }) => name}
        columns={[
          ['Effect', ({ name }) => <a href={hrefOf('effects', { name })}>{name}</a>],
          ['Waiting', ({ waiting }) => count(waiting), 'figure'],
          [
            'Failed',
            ({ failed }) => <span className={failed > 0 ? 'negative' : ''}>{count(failed)}</span>,
            'figure',
          ],
          ['Delivered', ({ delivered }) => count(delivered), 'figure'],
          counts.some(({ failed }) => failed > 0) && [
            'Actions',
            ({ name, failed }) => (
              <div className="row">
                {failed > 0 && (
                  <ActionButton
                    look="small"
                    action={retry('Retry all failed', `${counted(failed, 'failed effect')} named ${name}`, {
                      all: true,
                      name,
                      state: 'failed',
                    })}
                  />
                )}
              </div>
            ),
            'actions',
          ],
        ]}
      />
    </Card>
  )
}

function details({
  consumer,
  key,
  since,
  dueAt,
  idempotencyKey,
  cancelled,
  payload,
}: QueuedEffect): ReactNode {
  return (
    <>
      <Facts
        of={{
          Key: <KeyLink of={{ consumer, key }} />,
          'First due': <Time of={since} />,
          'Next try': dueAt && <Time of={dueAt} ago />,
          'Idempotency key': <Code>{idempotencyKey}</Code>,
          'Cancelled by': cancelled && <Code>{cancelled.by}</Code>,
          Why: cancelled?.note && <Prose>{cancelled.note}</Prose>,
        }}
      />
      <Payload text={payload} />
    </>
  )
}

function buttons(effect: QueuedEffect): ReactNode {
  const { number, state, attempts, businessKey } = effect
  const paused = state === 'failed' || (state === 'pending' && attempts > 0)
  return (
    <div className="row">
      {paused && (
        <ActionButton
          look="small"
          action={retry('Retry', <Code>{businessKey}</Code>, { numbers: [number] })}
        />
      )}
      {state !== 'cancelled' && state !== 'sending' && <ActionButton look="small" action={cancel(effect)} />}
    </div>
  )
}

function retry(verb: string, which: ReactNode, selection: object): Action {
  return {
    verb,
    title: <>Retry {which}</>,
    body: (
      <p>Delivery is tried again now, with the same idempotency key and all its attempts. Nothing is lost.</p>
    ),
    run: async () =>
      `Retrying ${counted((await post<{ retried: number }>('effects/retry', selection)).retried, 'effect')}.`,
  }
}

function cancel({ number, name, businessKey, attempts, error }: QueuedEffect): Action {
  return {
    verb: 'Give up',
    title: (
      <>
        Give up on <Code>{businessKey}</Code>
      </>
    ),
    body: (
      <p>
        Its key's later effects of this name go on without it.{' '}
        {(attempts > 0 || error !== null) && (
          <strong>
            An earlier try may have arrived all the same, so ask the receiver before you do it by hand.
          </strong>
        )}
      </p>
    ),
    loss: name.startsWith('publish:')
      ? 'This event will never be tried again. If it has a version, its key will wait at a gap.'
      : `This ${name} will never be tried again, and its business key cannot be queued again.`,
    signed: true,
    async run({ by, note }) {
      const { cancelled } = await post<{ cancelled: number }>('effects/cancel', {
        numbers: [number],
        by,
        note,
      })
      return cancelled > 0
        ? 'It is cancelled.'
        : 'It was not cancelled, since it is being sent or has been dealt with.'
    },
  }
}
