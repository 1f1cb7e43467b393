import type { BulkResult, ParkedKey } from 'evenkeel'
import { pathOf, post } from '../../data/api'
import { counted } from '../../format'
import type { Action } from '../../parts/actions'
import { decideIfUnchanged } from './recoveries'

export function retryAll(consumer: string, keys: number): Action {
  return {
    verb: `Retry all of ${consumer}`,
    title: `Retry every failed key of ${consumer}`,
    body: <p>That is {counted(keys, 'key')} now, and any that fails before this is done. Nothing is lost.</p>,
    signed: true,
    async run({ by, note }) {
      const { decided } = await post<BulkResult>(pathOf('parked', consumer, 'retry'), { all: true, by, note })
      return `Retried ${counted(decided, 'key')}.`
    },
  }
}

/** Only gaps that were shown. "All" could take in a key's next gap, or one that is a second old. */
export function skipShown(keys: readonly ParkedKey[]): Action {
  return {
    verb: `Skip ${counted(keys.length, 'gap')} on this page`,
    title: `Skip ${counted(keys.length, 'gap')}`,
    body: (
      <p>
        Each key goes on as far as its next gap. One that has changed since it was listed is left as it is.
      </p>
    ),
    loss: 'Whatever the missing versions held will never apply. What comes for them later is stale: kept and alerted, but not applied.',
    signed: true,
    async run({ by, note }) {
      let skipped = 0
      for (const parked of keys) if (await decideIfUnchanged(parked, 'skip', { by, note })) skipped++
      return `Skipped ${skipped} of ${counted(keys.length, 'gap')}.`
    },
  }
}
