// What an operator can do about parked keys, and what each action costs.

import type { BulkResult, Action as Decided, Decision, ParkedKey, WaitingEvent } from 'evenkeel'
import { pathOf, post } from '../../data/api'
import { counted, versions } from '../../format'
import type { Action } from '../../parts/actions'
import { Code } from '../../parts/text'
import { EventName } from '../find/links'
import { sendEvent } from './send-event'

/** The safest first. */
export function recoveries(parked: ParkedKey): Action[] {
  const { key, reason, head, missing, waiting } = parked
  if (!head || reason === 'throttled') return []
  const name = <Code>{key}</Code>
  const decision = (action: Decided) => ({ signed: true, run: decide(parked, head, action) })
  const retry = { ...decision('retry'), title: <>Retry {name}</> }

  const discard: Action = {
    ...decision('discard'),
    verb: 'Discard the event',
    title: <>Discard the head event of {name}</>,
    body: <p>{DISCARDING[reason]}</p>,
    loss: (
      <>
        <EventName of={head} /> will never apply, even if it is sent again. It is kept among the discarded
        records.
      </>
    ),
  }
  if (missing) {
    const gone = versions(missing)
    return [
      sendEvent('Send what is missing', `If you have the producer's own copy of ${gone}, paste it here.`),
      {
        ...decision('skip'),
        verb: `Skip ${missing.from === missing.to ? gone : 'the gap'}`,
        title: (
          <>
            Skip {gone} of {name}
          </>
        ),
        body: (
          <p>
            The key goes on with version {head.version}, as far as its next gap. It has{' '}
            {counted(waiting, 'event')} waiting.
          </p>
        ),
        loss: `Whatever ${gone} held will never apply. What comes for it later is stale: kept and alerted, but not applied.`,
      },
      {
        ...retry,
        verb: 'Look again',
        body: (
          <p>
            This looks for {gone} again, and asks the producer if the stream has a way to. Nothing is lost.
          </p>
        ),
      },
      discard,
    ]
  }
  if (reason === 'failed')
    return [
      {
        ...retry,
        verb: 'Retry',
        body: (
          <p>The event is tried again now, with all its attempts. Mend the cause first. Nothing is lost.</p>
        ),
      },
      discard,
    ]
  return [
    {
      ...decision('accept-reset'),
      verb: 'Accept the reset',
      title: <>Accept a new history for {name}</>,
      body: (
        <p>
          The history begins again at the lowest version that the waiting events reuse. They apply on top of
          all that was applied, which is not undone.
        </p>
      ),
      loss: 'Events of the old history that still wait for a gap from that version on will never apply. They are kept as stale.',
    },
    discard,
  ]
}

const DISCARDING = {
  failed: 'It uses up its version, and the events behind it go on.',
  gap: 'Do this only if its version is itself a mistake. Any events behind it go on waiting.',
  reset: 'Do this if it is a stray. The old history goes on.',
}

/** The head's id makes sure that the action meets the trouble that was shown, and is not taken twice. */
function decide(
  { consumer, key, stream, reason }: ParkedKey,
  { id }: WaitingEvent,
  action: Decided,
): Action['run'] {
  return async ({ by, note }) => {
    // A browser would take these for steps in the path.
    if (key === '.' || key === '..')
      return report(await post(pathOf('parked', consumer, action), { keys: [key], reason, stream, by, note }))
    const { decisions, parked } = await post<{ decisions: Decision[]; parked: ParkedKey[] }>(
      pathOf('parked', consumer, key, action),
      { id, stream, by, note },
    )
    const now = parked[0] ? `The key is parked as ${parked[0].reason}.` : 'The key has gone on.'
    return `${decisions.map(({ detail }) => detail).join(' ')} ${now}`
  }
}

/** For every key of a consumer that is parked for this reason. */
export function bulkRecovery(consumer: string, reason: 'failed' | 'gap', keys: number): Action {
  const run =
    (action: Decided): Action['run'] =>
    async ({ by, note }) =>
      report(await post(pathOf('parked', consumer, action), { all: true, reason, by, note }))
  const which = `${counted(keys, 'key')} now, and any that is parked so before this is done`
  if (reason === 'failed')
    return {
      verb: `Retry all of ${consumer}`,
      title: `Retry every failed key of ${consumer}`,
      body: <p>That is {which}. Nothing is lost.</p>,
      signed: true,
      run: run('retry'),
    }
  return {
    verb: `Skip all of ${consumer}`,
    title: `Skip the first gap of every key of ${consumer}`,
    body: (
      <p>That is {which}. It takes in gaps that are only seconds old, and would have closed by themselves.</p>
    ),
    loss: 'Whatever the missing versions held will never apply. What comes for them later is stale: kept and alerted, but not applied.',
    signed: true,
    run: run('skip'),
  }
}

function report({ decided }: BulkResult): string {
  return `Decided for ${counted(decided, 'key')}.`
}
