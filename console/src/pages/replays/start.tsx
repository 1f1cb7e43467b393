import type { Replay } from 'evenkeel'
import type { Page } from 'evenkeel/server'
import { type ReactNode, useState } from 'react'
import { get, pathOf, post } from '../../data/api'
import { hrefOf } from '../../navigation'
import type { Action } from '../../parts/actions'
import { Field } from '../../parts/field'
import { Notice } from '../../parts/layout'

export function startReplay(consumers: string[]): Action {
  return {
    verb: 'Start a replay',
    title: 'Start a replay',
    body: (
      <>
        <p>It fills new tables, with the code that this server runs. The live ones are not touched.</p>
        <Field label="Consumer" name="consumer" choices={consumers.map((name) => [name, name])} />
        <Field label="Name" name="into" required />
        <Field
          label="Events a second"
          name="rate"
          type="number"
          min={0.01}
          step="any"
          placeholder="No limit"
        />
        <Field
          label="Only this key"
          name="key"
          placeholder="All keys"
          hint="A replay of one key is for looking, and cannot be promoted."
        />
        <EffectPolicy />
      </>
    ),
    async run({ consumer = '', into = '', rate, send, key }) {
      const options = {
        into: into.trim(),
        rate: rate && Number(rate),
        effects: send ? 'unsent' : 'block',
        keys: key && [key],
      }
      // The server would go on with an unfinished one, and keep the rows that older code wrote.
      const { items } = await get<Page<Replay>>('replays')
      if (items.some((other) => other.consumer === consumer && other.name === options.into))
        throw new Error(
          `There is a replay named ${options.into} already. Choose another name, or drop that one.`,
        )
      const { name } = await post<Replay>(pathOf('replays', consumer), options)
      location.assign(hrefOf('replay', { consumer, name }))
      return `Replay ${name} has started.`
    },
  }
}

function EffectPolicy(): ReactNode {
  const [send, setSend] = useState(false)
  return (
    <>
      <Field
        type="checkbox"
        name="send"
        label="Send the effects that were never queued"
        hint="Otherwise all are blocked, and only counted."
        onChange={({ target }) => setSend(target.checked)}
      />
      {send && (
        <Notice tone="warn">
          <strong>They are really sent, and cannot be called back.</strong>
          <p>
            That is however old they are, and after their keys' later effects. It takes in all from before an
            effect was switched on.
          </p>
          <Field
            type="checkbox"
            name="understood"
            label="I have seen what a replay that blocks them counts"
            required
          />
        </Notice>
      )}
    </>
  )
}
