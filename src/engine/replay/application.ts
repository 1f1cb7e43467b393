import { setImmediate } from 'node:timers/promises'
import { applyEvents } from '../consumer/application.js'
import type { Handled } from '../consumer/handler.js'
import type { Stretch } from '../consumer/journal.js'
import type { Applicable } from '../consumer/pending.js'
import { type Registered, streamOf } from '../consumer/registration.js'
import { Trial } from '../consumer/trial.js'
import type { Sql } from '../database/database.js'
import { queueEffects } from '../effects/outbox.js'
import { describeError } from '../error-text.js'
import { hasCode } from '../errors.js'
import { parseEnvelope } from '../event/envelope.js'
import { describeEvent, quote } from '../event/text.js'
import { isolated } from './isolation.js'
import type { Stored, Tally } from './records.js'
import { replayFailed } from './replay.js'

/** A stretch of the journal, ready for the handler. */
export interface Portion extends Omit<Stretch, 'entries'> {
  /** Without those that this code does not read or ignores. */
  events: Applicable[]
  /** With them. */
  count: number
}

/** Parsing pauses after this many events, so that it fills the waits of a step under way instead of holding up its statements. */
const PARSED_AT_ONCE = 50

export async function toPortion(registered: Registered, { entries, ...stretch }: Stretch): Promise<Portion> {
  const events: Applicable[] = []
  for (const [index, { key, record, refusal, ignored, stream: name }] of entries.entries()) {
    if (index % PARSED_AT_ONCE === 0) await setImmediate()
    const stream = streamOf(registered, name)
    const envelope = parseEnvelope(record.value)
    if (!stream || registered.consumer.ignore.includes(envelope.type)) continue
    const answer = refusal === undefined ? APPLIED : ({ status: 'refused', reason: refusal } as const)
    // No handler has answered an event that was ignored.
    const recorded = ignored ? undefined : answer
    events.push({ stream, envelope, key, record, recorded, identity: String(events.length) })
  }
  return { ...stretch, events, count: entries.length }
}

const APPLIED = Object.freeze({ status: 'applied' } as const)

/**
 * Applies portions to the replay's tables, and returns the tally afterwards. Unlike a live batch it parks
 * nothing: with an event left out, the tables would be wrong without saying so.
 */
export async function applyPortions(
  sql: Sql,
  registered: Registered,
  replay: Stored,
  portions: Iterable<Portion> | AsyncIterable<Portion>,
  before: Tally,
): Promise<Tally> {
  const tally = { ...before, blocked: { ...before.blocked }, queued: { ...before.queued } }
  const effects = await isolated(sql, replay.schema, async () => {
    const declared = []
    for await (const { events, count, end } of portions) {
      for (const [{ recorded }, { refusal, effects }] of await applyAll(sql, registered, events)) {
        if (recorded && (recorded.status === 'refused') !== (refusal !== undefined)) tally.otherOutcomes++
        if (effects) declared.push(effects)
      }
      Object.assign(tally, end, { events: tally.events + count })
    }
    return declared.flat()
  })

  const queued =
    replay.effects === 'unsent' ? await queueEffects(sql, registered.app, registered.id, effects) : []
  const isQueued = new Set(queued.map(({ index }) => index))
  for (const [index, { name }] of effects.entries()) {
    const counts = isQueued.has(index) ? tally.queued : tally.blocked
    counts[name] = Object.hasOwn(counts, name) ? (counts[name] as number) + 1 : 1
  }
  return tally
}

async function applyAll(
  sql: Sql,
  registered: Registered,
  events: readonly Applicable[],
): Promise<Map<Applicable, Handled>> {
  const trial = new Trial()
  const all = new Map<Applicable, Handled>()
  // The handler may be stopped early, to give way to a queue that a replay does not have.
  while (all.size < events.length) {
    try {
      for (const [event, handled] of await applyEvents(sql, registered, events.slice(all.size), trial))
        all.set(event, handled)
    } catch (error) {
      // A timeout that is down to one event is then among the failures.
      if (!hasCode(error, 'handler-timeout') || !trial.blame(error) || trial.undecided) throw error
    }
    const culprit = trial.failures.size > 0 && events.find(({ identity }) => trial.failures.has(identity))
    if (culprit) {
      const cause = trial.failures.get(culprit.identity)
      const which = `${describeEvent(culprit.envelope)} for ${quote(culprit.key)}`
      throw replayFailed(`${which} failed: ${describeError(cause)}`, { cause })
    }
    // Whatever it did not reach may have been changed by a call that was rolled back.
    trial.repeated = true
  }
  return all
}
