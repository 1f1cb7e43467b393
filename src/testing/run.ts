import type { App } from '../engine/app.js'
import { isPublication, withVersion } from '../engine/effects/publications.js'
import { type CloudEvent, toJson } from '../engine/event/cloud-event.js'
import { parseEnvelope } from '../engine/event/envelope.js'
import { parseJson } from '../engine/event/json.js'
import { type Identified, identify } from '../engine/event/reading.js'
import type { Stream } from '../engine/event/stream.js'
import { quote } from '../engine/event/text.js'
import { formatTime, parseTime } from '../engine/event/time.js'
import { acceptEvents } from '../engine/intake/accept.js'
import type { NewRecord } from '../engine/log/log.js'
import { invalidOption } from '../engine/options.js'
import { readOutcomes, readParked, readRows } from './reading.js'
import { fail, type Result, type TestEvent } from './result.js'
import type { Sandbox } from './sandbox.js'
import { eventsOf, type Schedule } from './schedule.js'

const LONGEST_CHAIN = 1000

/** Events that intake has accepted. The three lists are in step. */
export interface Script {
  nowMicros: number
  given: CloudEvent[]
  events: Identified[]
  records: NewRecord[]
}

export async function toScript(app: App, events: readonly TestEvent[], now: string | Date): Promise<Script> {
  if (!Array.isArray(events)) throw invalidOption('The tester needs a list of events.')
  const nowMicros = parseTime(now instanceof Date ? now.toISOString() : now)
  if (nowMicros === undefined)
    throw invalidOption(`now must be a Date or an RFC 3339 time, found ${quote(now)}.`)
  const texts = events.map((event, place) => toJson({ source: '/test', id: String(place + 1), ...event }))
  const records = await accept(app, texts)
  return {
    nowMicros,
    given: texts.map((text) => parseJson(text) as CloudEvent),
    events: records.map(({ type, value }) =>
      identify(app.streamOfType.get(type) as Stream, parseEnvelope(value)),
    ),
    records,
  }
}

/** A test may stand in for a handler, and so send the types that are internal. */
function accept(app: App, texts: string[]) {
  return acceptEvents(app, texts, { log: 'postgresql', own: true })
}

/** Delivers a script's events to an empty store, with all that they publish in turn. */
export async function run(sandbox: Sandbox, script: Script, schedule: Schedule): Promise<Result> {
  const { nowMicros, given, events, records } = script
  const [effects, published]: [Result['effects'], Result['published']] = [[], []]

  async function deliverPublished(): Promise<void> {
    for (let steps = 0; steps < LONGEST_CHAIN; steps++) {
      const due: string[] = []
      for (const { name, businessKey, key, payload, version, since } of await takeEffects(sandbox)) {
        const later = since > nowMicros ? { at: formatTime(since) } : undefined
        if (isPublication(name)) {
          const text = withVersion(payload, version)
          published.push({ ...(parseJson(text) as CloudEvent), ...later })
          if (!later) due.push(text)
        } else effects.push({ name, businessKey, key, payload: parseJson(payload), ...later })
      }
      if (due.length === 0) return
      await sandbox.deliver(await accept(sandbox.app, due), false)
    }
    fail(`The handlers were still publishing events after ${LONGEST_CHAIN} rounds.`)
  }

  await sandbox.reset(nowMicros)
  for (const [index, batch] of schedule.entries()) {
    await sandbox.deliver(
      batch.events.map((place) => records[place] as NewRecord),
      batch.crashes,
    )
    if (!batch.delays || index === schedule.length - 1) await deliverPublished()
  }

  const places = eventsOf(schedule)
  return sandbox.store.transaction(async (sql) => ({
    now: formatTime(nowMicros),
    events: places.map((place) => given[place] as CloudEvent),
    outcomes: await readOutcomes(
      sql,
      sandbox.consumers,
      places.map((place) => events[place] as Identified),
    ),
    rows: await readRows(sql, sandbox.consumers),
    effects,
    published,
    parked: await readParked(sql),
  }))
}

interface Queued {
  name: string
  businessKey: string
  key: string | null
  payload: string
  version: string | null
  since: number
}

function takeEffects({ store }: Sandbox): Promise<Queued[]> {
  return store.transaction(
    (sql) => sql<Queued>`
      with taken as (delete from evenkeel.effects returning *)
      select name, business_key as "businessKey", key, payload, version::text, since_micros::float8 as since
      from taken order by number`,
  )
}
