import type { Replay, ReplayAction } from 'evenkeel'
import { assertUnchanged, get, pathOf, post } from '../../data/api'
import { counted, moment } from '../../format'
import { hrefOf } from '../../navigation'
import type { Action } from '../../parts/actions'

/** What can be done with a replay now, the most likely first. `previous` is the one that a rollback would promote. */
export function steeringOf(replay: Replay, ownsTables: boolean, previous: Replay | undefined): Action[] {
  const { name, state, keys } = replay
  const step = (action: ReplayAction, verb: string, about: string, done: string): Action => ({
    verb,
    title: `${verb} ${name}`,
    body: (
      <p>
        {about} {(action === 'resume' || action === 'catch-up') && sendingOf(replay)}
      </p>
    ),
    run: () => steer(replay, action).then(() => `Replay ${name} ${done}.`),
  })
  const pause = step('pause', 'Pause', 'It keeps its place, and can be resumed.', 'is paused')
  const resume = step(
    'resume',
    'Resume',
    'It goes on from its place, with the code that this server runs.',
    'goes on',
  )
  const cancel = step(
    'cancel',
    'Cancel',
    'It stops for good, or is ready again if it was only catching up. The live tables are not touched.',
    'has stopped',
  )
  const catchUp = step(
    'catch-up',
    'Catch up',
    'It applies what came since, and is compared again.',
    'is catching up',
  )
  const dropping = step('drop', 'Drop', 'The live tables are not touched.', 'is dropped')
  const drop: Action = {
    ...dropping,
    loss: `Its tables are deleted.${replay.previous ? ' They were live before, so there will be nothing to roll back to.' : ''}`,
    async run(values) {
      const report = await dropping.run(values)
      location.replace(hrefOf('replays'))
      return report
    },
  }

  switch (state) {
    case 'running':
      return [pause, cancel]
    case 'ready':
      return [...(ownsTables && !keys ? [promote(replay)] : []), catchUp, drop]
    case 'live':
      return previous ? [promote(previous)] : []
    case 'cancelled':
      return [drop]
    default:
      return [replay.goal === 'promote' ? promote(replay, 'resume') : resume, cancel, drop]
  }
}

/** A rollback goes by name too, so that two operators' rollbacks cannot undo each other. */
function promote(replay: Replay, action: 'promote' | 'resume' = 'promote'): Action {
  const { consumer, name, previous, differences, comparison, effectsBlocked } = replay
  const compared =
    comparison && !previous
      ? `At ${moment(comparison.at)}, ${counted(differences ?? 0, 'row')} differed from live. ${comparison.notes.join(' ')}`
      : ''
  return {
    verb: action === 'resume' ? 'Resume the promotion' : previous ? 'Roll back' : 'Promote',
    title: previous ? `Roll ${consumer} back to ${name}` : `Promote ${name}`,
    body: (
      <p>
        The tables of {name} catch up, and take the place of the live ones of {consumer} in one step. No event
        is lost or doubled
        {effectsBlocked > 0 && ', and the effects that were blocked stay unsent'}. The tables that are live
        now are kept, so this can be undone. {sendingOf(replay)}
      </p>
    ),
    loss:
      (previous || differences !== 0 || Boolean(comparison?.notes.length)) &&
      `${compared} Whatever only the live tables hold, changes made by hand too, will no longer be read.`,
    // One that is resumed keeps the name of whoever began it.
    signed: action === 'promote',
    async run({ by, note }) {
      const { state, error } = await steer(replay, action, { by, note }, 5)
      location.assign(hrefOf('replay', { consumer, name }))
      return state === 'live'
        ? `The tables of ${name} are live.`
        : (error ?? `${name} is catching up, and will then be live.`)
    },
  }
}

function sendingOf({ effects }: Replay): string {
  return effects === 'unsent' ? 'This replay really sends the effects that were never queued.' : ''
}

/** A name may by now be another replay's, or that of the tables that a rollback needs. */
async function steer(shown: Replay, action: ReplayAction, body = {}, waitSeconds?: number): Promise<Replay> {
  const path = pathOf('replays', shown.consumer, shown.name)
  assertUnchanged(await get<Replay>(path), shown, 'createdAt', 'previous', 'goal')
  return post(`${path}/${action}`, body, { waitSeconds })
}
