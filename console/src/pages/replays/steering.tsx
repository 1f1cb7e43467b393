import type { Replay, ReplayAction } from 'evenkeel'
import { pathOf, post } from '../../data/api'
import { counted, moment } from '../../format'
import { hrefOf } from '../../navigation'
import type { Action } from '../../parts/actions'
import { Field } from '../../parts/field'

const POLICIES = [
  ['block', 'Block them all'],
  ['unsent', 'Really send those that were never queued'],
] as const

export function startReplay(consumers: string[]): Action {
  return {
    verb: 'Start a replay',
    title: 'Start a replay',
    body: (
      <>
        <p>It fills new tables, with the code that this server runs. The live ones are not touched.</p>
        <Field label="Consumer" name="consumer" choices={consumers.map((name) => [name, name])} />
        <Field label="Name" name="into" required placeholder="check" />
        <Field
          label="Events a second"
          name="rate"
          type="number"
          min={0.01}
          step="any"
          placeholder="No limit"
        />
        <Field label="Effects" name="effects" choices={POLICIES} />
        <Field
          label="Only this key"
          name="key"
          placeholder="All keys"
          hint="A replay of one key is for looking, and cannot be promoted."
        />
      </>
    ),
    async run({ consumer = '', into = '', rate, effects, key }) {
      const options = { into: into.trim(), rate: rate && Number(rate), effects, keys: key && [key] }
      const { name } = await post<Replay>(pathOf('replays', consumer), options)
      location.assign(hrefOf('replay', { consumer, name }))
      return `Replay ${name} has started.`
    },
  }
}

/** What can be done with a replay now, the most likely first. `previous` is the one that a rollback would promote. */
export function steeringOf(replay: Replay, ownsTables: boolean, previous: Replay | undefined): Action[] {
  const { consumer, name, state, keys } = replay
  const step = (action: ReplayAction, verb: string, about: string, done: string): Action => ({
    verb,
    title: `${verb} ${name}`,
    body: <p>{about}</p>,
    run: () => post(pathOf('replays', consumer, name, action), {}).then(() => `Replay ${name} ${done}.`),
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
      return [resume, cancel, drop]
  }
}

/** A rollback goes by name too, so that two operators' rollbacks cannot undo each other. */
function promote({ consumer, name, previous, differences, comparison, effectsBlocked }: Replay): Action {
  const compared =
    comparison && !previous
      ? `At ${moment(comparison.at)}, ${counted(differences ?? 0, 'row')} differed from live. ${comparison.notes.join(' ')}`
      : ''
  return {
    verb: previous ? 'Roll back' : 'Promote',
    title: previous ? `Roll ${consumer} back to ${name}` : `Promote ${name}`,
    body: (
      <p>
        The tables of {name} catch up, and take the place of the live ones of {consumer} in one step. No event
        is lost or doubled
        {effectsBlocked > 0 && ', and the effects that were blocked stay unsent'}. The tables that are live
        now are kept, so this can be undone.
      </p>
    ),
    loss:
      (previous || differences !== 0 || Boolean(comparison?.notes.length)) &&
      `${compared} Whatever only the live tables hold, changes made by hand too, will no longer be read.`,
    signed: true,
    async run({ by, note }) {
      const { state, error } = await post<Replay>(
        pathOf('replays', consumer, name, 'promote'),
        { by, note },
        { waitSeconds: 5 },
      )
      location.assign(hrefOf('replay', { consumer, name }))
      return state === 'live'
        ? `The tables of ${name} are live.`
        : (error ?? `${name} is catching up, and will then be live.`)
    },
  }
}
