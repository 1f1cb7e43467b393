import type { Entry } from '../history.js'
import { callsRule } from './calls.js'
import { ordersRule } from './orders.js'
import { add, type Kind, type Known, type Of, type Report } from './record.js'
import { stockRule } from './stock.js'

const EXAMPLES = 5

/** Why a process may fail at any time: its disk is full, or older code has promoted tables. */
const FAIR_EXIT = /^error: (Older code has promoted|.*(disk is full|No space left|ENOSPC))/
const FAIR_EXIT_WHILE = {
  starting: /^error: (Cannot (connect to|use Kafka)|.*The database is unavailable)/,
  serving: FAIR_EXIT,
  stopping: /^error: The server did not stop in time/,
}

/** What may become of an event, beside being applied. */
function mayEnd({ type, data }: Known, status: string): boolean {
  if (status === 'refused') return type === 'StockAdjustmentRequested' && Number(data.delta) < 0
  return status === 'applied' || (status === 'stale' && type === 'ByTime')
}

export interface Verdict {
  counts: Record<string, number>
  faults: Record<string, number>
  violations: Partial<Record<Kind, { count: number; examples: string[] }>>
}

export async function check(history: AsyncIterable<Entry> | Iterable<Entry>): Promise<Verdict> {
  const violations: Verdict['violations'] = {}
  const report: Report = (kind, example) => {
    const { count = 0, examples = [] } = violations[kind] ?? {}
    violations[kind] = { count: count + 1, examples: [...examples, example].slice(0, EXAMPLES) }
  }
  const [counts, faults] = [new Map<string, number>(), new Map<string, number>()]
  const count = (name: string, happened = true) => add(counts, name, Number(happened))
  const events = new Map<string, Known>()
  const webhooks: Of<'webhook'>[] = []
  const delivered = new Map<string, string>()
  const told = new Set<string>()
  const rules = [stockRule, ordersRule, callsRule].map((rule) => rule({ report, events, webhooks }))
  let ended = false

  function noteAnswer(event: Known, status: string): void {
    count('events acknowledged', !event.acknowledged)
    count('events acknowledged again', event.acknowledged)
    event.acknowledged = true
    if (status === 'queued' || status === 'parked') return
    if (event.outcome === undefined && (event.data.delta ?? 0) < 0)
      count(status === 'applied' ? 'requests granted' : 'requests refused')
    if (!mayEnd(event, status)) report('wrong', `${event.name}, a ${event.type}, was ${status}`)
    event.outcome ??= status
    if (status !== event.outcome) report('wrong', `${event.name} was ${event.outcome}, and then ${status}`)
  }

  function noteWebhook(webhook: Of<'webhook'>): void {
    const [before, content] = [delivered.get(webhook.id), JSON.stringify([webhook.type, webhook.data])]
    count('effects delivered', before === undefined)
    count('effects delivered again, under the same key', before !== undefined)
    // The same alert may well arise again.
    if (before === undefined && told.has(content) && webhook.type !== 'engine.alert')
      report('doubled', `${content} came under a second idempotency key`)
    told.add(content)
    if (before === undefined) webhooks.push(webhook)
    else if (before !== content) report('wrong', `One idempotency key came with ${before} and ${content}`)
    delivered.set(webhook.id, content)
  }

  function noteReplay({ consumer, goal, state, differences, error }: Of<'replay'>): void {
    count(goal === 'compare' ? 'replays compared' : 'promotions and rollbacks')
    if (goal === 'compare' ? state !== 'ready' || differences !== 0 : state !== 'live')
      report(
        'wrong',
        `A replay of ${consumer}, to ${goal}, ended ${state} with ${differences} differences: ${error}`,
      )
  }

  for await (const entry of history) {
    if (entry.is === 'sent') events.set(entry.name, { ...entry.event, name: entry.name, acknowledged: false })
    const event = entry.is === 'sent' || entry.is === 'answer' ? events.get(entry.name) : undefined
    for (const rule of rules) rule.see(entry, event)

    if (entry.is === 'answer') noteAnswer(event as Known, entry.status)
    else if (entry.is === 'webhook') noteWebhook(entry)
    else if (entry.is === 'replay') noteReplay(entry)
    else if (entry.is === 'fault') add(faults, entry.name, 1)
    else if (entry.is === 'exit') {
      count('processes that halted, and said why')
      if (!FAIR_EXIT.test(entry.said) && !FAIR_EXIT_WHILE[entry.phase].test(entry.said))
        report('wrong', `A process that was ${entry.phase} ended with: ${entry.said.slice(-600)}`)
    } else if (entry.is === 'trouble') report('wrong', entry.said)
    ended ||= entry.is === 'end'
  }
  for (const rule of rules) rule.conclude()

  // A run in which nothing happened would break no rule.
  if (!ended) report('unproven', 'The history has no end')
  for (const name of ['requests granted', 'requests refused', 'effects delivered', 'replays compared'])
    if (!counts.get(name)) report('unproven', `There were no ${name}`)
  const sorted = [...counts].sort(([a], [b]) => a.localeCompare(b))
  return { counts: Object.fromEntries(sorted), faults: Object.fromEntries(faults), violations }
}
