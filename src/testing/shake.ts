import { AssertionError } from 'node:assert'
import { messageOf } from '../engine/errors.js'
import type { Identified } from '../engine/event/reading.js'
import { checkFunctions, checkOptions, checkWholeNumber, invalidOption } from '../engine/options.js'
import { seeded } from '../engine/seeded.js'
import { assertHandled, assertNoFailure, assertSame, fail, type Result, sorted } from './result.js'
import type { Script } from './run.js'
import { calm, eventsOf, precedenceOf, type Schedule, shaken, simpler } from './schedule.js'

/** Bounds the time that a failure takes to report. */
const MOST_SHRINKING_RUNS = 300

export interface ShakeOptions {
  /** The same one gives the same runs. Default 1. */
  seed?: number
  /** Default 20. */
  runs?: number
  /** True also reorders a key's events where their stream does not mend that, for a handler whose events commute. */
  anyOrder?: boolean
  /** Throws, or returns false, if a result is wrong. It takes the place of the comparison with a calm run, for an app whose keys compete. */
  check?: (result: Result) => unknown
  /** When the events are ingested. Default: when the tester started. */
  now?: string | Date
}

type Run = (schedule: Schedule) => Promise<Result>

export async function shake(script: Script, run: Run, options: ShakeOptions): Promise<void> {
  const { seed, runs, anyOrder, check } = checked(options, script)
  const calmRuns = new Map<string, Promise<Result>>()

  /** Throws if even the calm run is wrong. */
  function calmly(events: number[]): Promise<Result> {
    const result =
      calmRuns.get(events.join()) ??
      run(calm(events)).then(async (result) => {
        assertNoFailure(result)
        await check?.(result)
        return result
      })
    calmRuns.set(events.join(), result)
    return result
  }

  async function faultOf(schedule: Schedule): Promise<{ error: unknown } | undefined> {
    const events = eventsOf(schedule)
    // With an event left out, the rest may make no sense. That is not the fault that is looked for.
    const expected = await calmly(events).catch(() => undefined)
    if (!expected) return undefined
    const result = await run(schedule)
    try {
      assertNoFailure(result)
      if (check) await check(result)
      else
        assertAlike(
          result,
          expected,
          events.map((place) => script.events[place] as Identified),
        )
      return undefined
    } catch (error) {
      return { error }
    }
  }

  assertHandled(await calmly([...script.events.keys()]))
  const precedence = precedenceOf(script.events, script.nowMicros, anyOrder)
  const random = seeded(seed)
  for (let number = 1; number <= runs; number++) {
    const schedule = shaken(precedence, random)
    const fault = await faultOf(schedule)
    if (!fault) continue
    const smallest = await shrink({ schedule, ...fault }, faultOf)
    const against = check ? '' : 'Against the same events once each and in order:\n'
    throw new AssertionError({
      message: `Run ${number} of seed ${seed} failed. The smallest case that was found:\n\n${describe(script, smallest.schedule)}\n${against}${messageOf(smallest.error)}`,
    })
  }
}

function checked(options: ShakeOptions, { events }: Script) {
  const invalid = (problem: string) => invalidOption(`shake ${problem}.`)
  checkOptions(options, ['seed', 'runs', 'anyOrder', 'check', 'now'], invalid)
  const { seed = 1, runs = 20, anyOrder = false, check } = options
  checkWholeNumber('seed', seed, 2 ** 31 - 2, invalid)
  checkWholeNumber('runs', runs, 1e6, invalid)
  checkFunctions({ check }, invalid)
  if (events.length === 0) throw invalid('needs at least one event')
  if (new Set(events.map(({ identity }) => identity)).size < events.length)
    throw invalid('needs each source and id only once. It makes the repeats itself')
  const strictly = async (result: Result) =>
    (await check?.(result)) === false && fail('The check returned false.')
  return { seed, runs, anyOrder, check: check && strictly }
}

interface Failure {
  schedule: Schedule
  error: unknown
}

async function shrink(
  failure: Failure,
  faultOf: (schedule: Schedule) => Promise<{ error: unknown } | undefined>,
): Promise<Failure> {
  let smallest = failure
  let runsLeft = MOST_SHRINKING_RUNS
  // After a step that holds it goes on from the same place, since the steps before that have just been tried.
  for (let before: Failure | undefined; before !== smallest; ) {
    before = smallest
    for (let steps = [...simpler(smallest.schedule)], at = 0; at < steps.length && runsLeft > 0; runsLeft--) {
      const schedule = (steps[at] as () => Schedule)()
      const fault = await faultOf(schedule)
      if (fault) {
        smallest = { schedule, ...fault }
        steps = [...simpler(schedule)]
      } else at++
    }
  }
  return smallest
}

/** Under `latest`, an event that comes late is rightly stale, and so has another outcome and no effects. */
function assertAlike(result: Result, expected: Result, events: readonly Identified[]): void {
  const mayBeStale = events.map(({ stream }) => stream.ordering === 'latest')
  const unsettled = new Set(events.filter((_, place) => mayBeStale[place]).map(({ key }) => key))
  const alike = (what: string, part: (result: Result) => readonly unknown[]) =>
    assertSame(what, sorted(part(result)), sorted(part(expected)))

  for (const table of Object.keys(expected.rows))
    alike(`The rows of ${table}`, ({ rows }) => rows[table] ?? [])
  alike('The outcomes', ({ outcomes, events }) =>
    outcomes.flatMap((outcome, place) => (mayBeStale[place] ? [] : { id: events[place]?.id, outcome })),
  )
  alike('The effects', ({ effects }) => effects.filter(({ key }) => key === null || !unsettled.has(key)))
  if (unsettled.size === 0) alike('The published events', ({ published }) => published)
  alike('The parked keys', ({ parked }) => parked)
}

function describe({ given }: Script, schedule: Schedule): string {
  return schedule
    .map(({ events, crashes, delays }, index) => {
      const fates = [
        crashes && 'crashes before it commits and comes again',
        delays && 'has its published events delayed',
      ]
      const heading = [`Batch ${index + 1}`, fates.filter(Boolean).join(', and ')].filter(Boolean).join(' ')
      return `${heading}:\n${events.map((place) => `  ${JSON.stringify(given[place])}\n`).join('')}`
    })
    .join('')
}
