import type { Sql } from '../database/database.js'
import { parseEnvelope } from '../event/envelope.js'
import type { Event } from '../event/event.js'
import { toEvent, validateData } from '../event/reading.js'
import { within } from '../within.js'
import { type Consumer, hasHandler } from './consumer.js'
import { callHandler, type Failed, type Handled } from './handler.js'
import type { Applicable } from './pending.js'
import type { Registered } from './registration.js'
import type { Trial } from './trial.js'

/** A batch that proves slower than it was sized for leaves the rest to the keys' queues. */
const GIVE_WAY_AFTER_MS = 300

/** A part that failed: the events of the failing call, and how many had gone well before them. */
interface FailedPart extends Failed {
  suspects: Applicable[]
  before: number
}

/**
 * Gives events to the handler, in order, and returns those that it got through. Each of the others
 * failed, which `trial` then says, or follows a failure of its key, or was not reached in time.
 *
 * All run under one savepoint. After a failure they go in smaller parts, each under its own, so a
 * failing event leaves no writes and its neighbours still apply.
 */
export async function applyEvents<E extends Applicable>(
  sql: Sql,
  registered: Registered,
  events: readonly E[],
  trial: Trial,
): Promise<Map<E, Handled>> {
  const { consumer } = registered
  const checked = new Map<Applicable, Event>()
  await checkData(consumer, events, checked, trial)
  if (!hasHandler(consumer)) return new Map(events.map((event) => [event, { refusal: undefined, ms: 0 }]))

  const handled = new Map<E, Handled>()
  const giveWayAt = performance.now() + GIVE_WAY_AFTER_MS
  const late = () => performance.now() > giveWayAt

  async function run(part: E[]): Promise<Handled[] | FailedPart> {
    const outcomes: Handled[] = []
    for (const suspects of consumer.handleBatch ? [part] : part.map((event) => [event])) {
      trial.suspect(suspects, handled.size + outcomes.length)
      const result = await callHandler(
        registered,
        suspects.map((event) => checked.get(event) as Event),
        sql,
      )
      if (!Array.isArray(result)) return { ...result, suspects, before: outcomes.length }
      outcomes.push(...result)
      if (late()) break
    }
    return outcomes
  }

  let rest: readonly E[] = trial.untilFailures(events).slice(0, trial.allowance)
  let size = rest.length
  let progressed = false
  if (size > 0) await sql`savepoint evenkeel_part`
  while (rest.length > 0 && !(progressed && late())) {
    const part = rest.slice(0, size)
    const result = await run(part)
    if (Array.isArray(result)) {
      for (const [index, outcome] of result.entries()) handled.set(part[index] as E, outcome)
      rest = rest.slice(result.length)
      size *= 2
      progressed = true
      if (rest.length === 0) break
      await sql`release savepoint evenkeel_part`
      await sql`savepoint evenkeel_part`
    } else {
      await sql`rollback to savepoint evenkeel_part`
      const { suspects, before, contended, error } = result
      const culprit = part.length === 1 || (suspects.length === 1 && !contended) ? suspects[0] : undefined
      if (culprit) trial.failures.set(culprit.identity, error)
      size = culprit ? Math.max(1, before) : Math.ceil(part.length / 2)
      progressed ||= culprit === part[0]
      await checkData(consumer, part.slice(0, before + suspects.length), checked, trial)
      rest = trial.untilFailures(rest)
    }
  }
  trial.suspect([...handled.keys()], 0)
  return handled
}

/** Makes the events that a handler sees. An invalid one fails without a call. */
async function checkData(
  { timeoutMs }: Consumer,
  events: readonly Applicable[],
  checked: Map<Applicable, Event>,
  trial: Trial,
): Promise<void> {
  for (const event of events) {
    if (trial.failures.has(event.identity)) continue
    try {
      // A call that was rolled back may have changed the objects that it was given.
      const fresh =
        trial.repeated || checked.has(event)
          ? { ...event, envelope: parseEnvelope(event.record.value) }
          : event
      const data = validateData(fresh)
      const { value } = data instanceof Promise ? await within(timeoutMs, 'The validator', () => data) : data
      checked.set(event, toEvent(fresh, value, event.record.ingestedMicros, event.recorded))
    } catch (error) {
      trial.failures.set(event.identity, error)
    }
  }
}
