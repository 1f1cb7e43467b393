// What an operator can do about a parked key, and what each action costs.

import type { BulkResult, Action as Decided, Decision, ParkedKey, Signature, Timeline } from 'evenkeel'
import { get, pathOf, post } from '../../data/api'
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
  const decision = (action: Decided) => ({ signed: true, run: decide(parked, action) })
  const retry = { ...decision('retry'), title: <>Retry {name}</> }

  const discard: Action = {
    ...decision('discard'),
    verb: 'Discard the event',
    title: <>Discard the head event of {name}</>,
    body: <p>{DISCARDING[reason]}</p>,
    loss: (
      <>
        <EventName of={head} /> will never apply, even if it is sent again under this id. It is kept among the
        discarded records.
      </>
    ),
  }
  if (missing) {
    const gone = versions(missing)
    const sending = sendEvent(
      'Send what is missing',
      `If you have the producer's own copy of ${gone}, paste it here.`,
    )
    return [
      { ...sending, run: async (values) => `${await sending.run(values)} ${await describeNow(parked)}` },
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

/** The head's id and the reason make sure that an action meets the trouble that was shown, and is not taken twice. */
function guardOf({ stream, reason, head }: ParkedKey): object {
  return { stream, reason, id: head?.id }
}

function decide(parked: ParkedKey, action: Decided): Action['run'] {
  const { consumer, key } = parked
  return async ({ by, note }) => {
    // A browser would take these for steps in the path.
    if (key === '.' || key === '..') {
      if (await decideIfUnchanged(parked, action, { by, note })) return describeNow(parked)
      throw new Error('The key has changed since this was shown. Nothing was done.')
    }
    const { decisions } = await post<{ decisions: Decision[] }>(pathOf('parked', consumer, key, action), {
      ...guardOf(parked),
      by,
      note,
    })
    return `${decisions.map(({ detail }) => detail).join(' ')} ${await describeNow(parked)}`
  }
}

/** Says whether it did. */
export async function decideIfUnchanged(
  parked: ParkedKey,
  action: Decided,
  signature: Partial<Signature>,
): Promise<boolean> {
  const body = { keys: [parked.key], ...guardOf(parked), ...signature }
  return (await post<BulkResult>(pathOf('parked', parked.consumer, action), body)).decided > 0
}

/** The action is done by now, so a failure to look must not read as its failure. */
function describeNow({ consumer, key, stream }: ParkedKey): Promise<string> {
  return get<{ streams: Timeline[] }>('find/key', { consumer, key, limit: 1 }).then(
    ({ streams }) => {
      const parked = streams.find((timeline) => timeline.stream === stream)?.parked
      if (parked?.missing) return `The key waits for ${versions(parked.missing)}.`
      return parked ? `The key is parked as ${parked.reason}.` : 'The key has gone on.'
    },
    () => '',
  )
}
