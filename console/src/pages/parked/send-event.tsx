import type { EventResult } from 'evenkeel'
import { post } from '../../data/api'
import type { Action } from '../../parts/actions'

/** Sends JSON as it was typed, so that no number is rounded on the way. */
export function sendEvent(verb: string, about: string, draft = ''): Action {
  return {
    verb,
    title: verb,
    body: (
      <>
        <p>{about} It is checked and applied like any other event, and that cannot be taken back.</p>
        <label className="field">
          <span>The CloudEvent, as JSON</span>
          <textarea name="event" rows={10} required spellCheck={false} defaultValue={draft} />
        </label>
      </>
    ),
    async run({ event = '' }) {
      const body = new Blob([event], { type: 'application/json' })
      const { results } = await post<{ results: EventResult[] }>('events', body, { waitSeconds: 5 })
      const outcomes = new Set(
        results.map(({ status, reason }) => (reason ? `${status} (${reason})` : status)),
      )
      return `Sent. The outcome: ${[...outcomes].join(', ') || 'none'}.`
    },
  }
}
