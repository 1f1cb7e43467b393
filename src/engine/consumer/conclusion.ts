import { describeError } from '../error-text.js'
import type { Step } from '../ordering/steps.js'
import type { Ending, QueueChange } from '../parking/queue.js'
import type { MovedCursor } from './cursors.js'
import { findingOf, type Noticed } from './findings.js'
import type { Pending } from './pending.js'
import type { Turn } from './turns.js'

type Verdict = Step<Pending>['verdict']

/** What a batch's turns came to. */
export interface Conclusion {
  /** The last verdict that was carried out on each event. */
  verdicts: Map<Pending, Verdict>
  /** The events from the log that got none, each key's in order. */
  backlog: Pending[]
  cursors: MovedCursor[]
  queues: QueueChange[]
  findings: Noticed[]
}

/** The events that the plans would apply: in log order, and each parked one right after the one that frees it. */
export function eventsToApply(turns: readonly Turn[]): Pending[] {
  const ranked: { event: Pending; rank: number }[] = []
  for (const { plan } of turns) {
    let rank = 0
    for (const { event, verdict } of plan?.steps ?? []) {
      rank = Math.max(rank, event.rank)
      if (verdict === 'apply') ranked.push({ event, rank })
    }
  }
  return ranked.sort((a, b) => a.rank - b.rank).map(({ event }) => event)
}

/** Carries out each plan as far as the handler got. What it did not reach stays parked, or is parked now. */
export function conclude(
  turns: readonly Turn[],
  handled: { has(event: Pending): boolean },
  failures: ReadonlyMap<string, unknown>,
): Conclusion {
  const conclusion: Conclusion = { verdicts: new Map(), backlog: [], cursors: [], queues: [], findings: [] }
  const { verdicts } = conclusion
  const stops = ({ event, verdict }: Step<Pending>) =>
    verdict === 'reset' || (verdict === 'apply' && !event.ignored && !handled.has(event))

  for (const turn of turns) {
    const { stream, key, queue, arrivals } = turn
    let cursor = turn.cursor
    let added = arrivals.length
    let taken = 0
    for (const step of turn.plan?.steps ?? []) {
      if (stops(step)) break
      verdicts.set(step.event, step.verdict)
      if (step.verdict !== 'gap') added--
      if (step.finding) conclusion.findings.push(findingOf(step.finding, step.event))
      cursor = step.cursor
      taken++
    }
    for (const event of arrivals) if (!verdicts.has(event)) conclusion.backlog.push(event)

    const moved = cursor !== turn.cursor
    if (cursor && moved) conclusion.cursors.push({ stream, key, cursor })
    if (queue || added !== 0) {
      const ending = endingOf(turn, taken, moved, failures)
      conclusion.queues.push({ stream, key, seen: queue?.waiting ?? 0, added, ending })
    }
  }
  return conclusion
}

function endingOf(
  { plan }: Turn,
  taken: number,
  moved: boolean,
  failures: ReadonlyMap<string, unknown>,
): Ending {
  if (!plan) return { kind: 'untouched' }
  const next = plan.steps[taken]
  if (next) {
    const head = next.event.identity
    if (next.verdict === 'reset') return { kind: 'reset', head }
    if (failures.has(head)) return { kind: 'failed', head, error: describeError(failures.get(head)) }
  } else if (plan.complete && plan.firstEarly) {
    const { identity, from, parkedMicros } = plan.firstEarly
    return { kind: 'gap', head: identity, moved, earlySince: from === 'early' ? parkedMicros : undefined }
  }
  return { kind: taken > 0 ? 'unfinished' : 'untouched' }
}
