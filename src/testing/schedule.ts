// How a list of events reaches the consumers: in which order and batches, how often, and with which crashes.

import type { Identified } from '../engine/event/reading.js'
import { groupBy } from '../engine/group-by.js'
import { nameOf } from '../engine/parking/queue.js'

export interface Batch {
  /** By their places in the list. */
  events: number[]
  /** Its first try is rolled back after the handlers have run. */
  crashes: boolean
  /** What has been published so far is delivered only after the next batch. */
  delays: boolean
}

export type Schedule = Batch[]

/** For each event, the one that it must not overtake, if any. */
export type Precedence = (number | undefined)[]

/** Each event once, in turn, and all that it causes before the next. */
export function calm(events: readonly number[]): Schedule {
  return events.map((event) => ({ events: [event], crashes: false, delays: false }))
}

/** A key's events keep their order, as a log keeps it, unless their stream's ordering promises to mend it. */
export function precedenceOf(
  events: readonly Identified[],
  nowMicros: number,
  anyOrder: boolean,
): Precedence {
  const precedence: Precedence = events.map(() => undefined)
  const keys = groupBy([...events.entries()], ([, { stream, key }]) => nameOf({ stream: stream.name, key }))
  for (const own of keys.values()) {
    if (
      anyOrder ||
      mendsOrder(
        own.map(([, event]) => event),
        nowMicros,
      )
    )
      continue
    for (const [turn, [place]] of own.entries()) precedence[place] = own[turn - 1]?.[0]
  }
  return precedence
}

/** Not where the order of arrival has a say: a tie, a time that counts as ingestion, a first version, a change of epoch. */
function mendsOrder(events: readonly Identified[], nowMicros: number): boolean {
  const [{ stream, envelope: first }] = events as [Identified]
  const places = events.map(({ envelope: { version, epoch, timeMicros = nowMicros } }) => {
    if (stream.ordering === 'version')
      return stream.firstVersion === 1 && epoch === first.epoch ? version : undefined
    return stream.by === 'occurred' && timeMicros < nowMicros ? timeMicros : undefined
  })
  return !places.includes(undefined) && new Set(places).size === places.length
}

export function shaken(precedence: Precedence, random: () => number): Schedule {
  // Each run has weather of its own, since some faults show only in long batches, or in nearly the right order.
  const [lateness, repeats, cuts] = [random() * random() * 2 * precedence.length, random() / 2, random()]
  const dueAt: number[] = []
  const arrivals = precedence.flatMap((before, event) => {
    const at = Math.max(event + random() * lateness, before === undefined ? 0 : (dueAt[before] as number))
    dueAt.push(at)
    const again = random() < repeats ? [{ event, at: at + random() * precedence.length }] : []
    return [{ event, at }, ...again]
  })

  const schedule: Schedule = []
  for (const { event } of arrivals.sort((a, b) => a.at - b.at)) {
    const last = schedule.at(-1)
    if (last && random() >= cuts) last.events.push(event)
    else schedule.push({ events: [event], crashes: random() < 0.25, delays: random() < 0.5 })
  }
  return schedule
}

/** In the order of the list. */
export function eventsOf(schedule: Schedule): number[] {
  return [...new Set(schedule.flatMap(({ events }) => events))].sort((a, b) => a - b)
}

/** Ways to make schedules that are each one step nearer to a calm and empty one, the longest steps first. */
export function* simpler(schedule: Schedule): Generator<() => Schedule> {
  const keeping = (keeps: (event: number, batch: number, place: number) => boolean): Schedule =>
    schedule
      .map((batch, index) => ({
        ...batch,
        events: batch.events.filter((event, place) => keeps(event, index, place)),
      }))
      .filter(({ events }) => events.length > 0)

  const all = eventsOf(schedule)
  for (let size = all.length >> 1; size > 0; size >>= 1) {
    for (let from = 0; from < all.length; from += size) {
      const dropped = new Set(all.slice(from, from + size))
      yield () => keeping((event) => !dropped.has(event))
    }
  }

  const seen = new Set<number>()
  for (const [index, batch] of schedule.entries()) {
    const { events, crashes, delays } = batch
    for (const [place, event] of events.entries()) {
      if (seen.has(event)) yield () => keeping((_, other, at) => other !== index || at !== place)
      seen.add(event)
    }
    if (crashes) yield () => schedule.with(index, { ...batch, crashes: false })
    if (delays) yield () => schedule.with(index, { ...batch, delays: false })
    for (let cut = 1; cut < events.length; cut++)
      yield () =>
        schedule.toSpliced(
          index,
          1,
          { ...batch, events: events.slice(0, cut) },
          { ...batch, events: events.slice(cut) },
        )
  }

  // Putting two neighbours back in the list's order can never break a precedence.
  const order = schedule.flatMap(({ events }) => events)
  for (let at = 1; at < order.length; at++) {
    const [earlier, later] = [order[at - 1] as number, order[at] as number]
    if (earlier <= later) continue
    yield () => {
      const swapped = order.toSpliced(at - 1, 2, later, earlier)
      return schedule.map((batch) => ({ ...batch, events: swapped.splice(0, batch.events.length) }))
    }
  }
}
