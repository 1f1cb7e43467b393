import type { Sql } from '../database/database.js'
import { sqlStateOf } from '../database/outage.js'
import { Declarations } from '../effects/declarations.js'
import type { Declared } from '../effects/outbox.js'
import { EvenkeelError } from '../errors.js'
import type { Event } from '../event/event.js'
import { within } from '../within.js'
import { Loan } from './loan.js'
import { Refusal } from './outcome.js'
import type { Registered } from './registration.js'

const DEADLOCK = '40P01'

/** What the handler made of one event, and how long it took over it. */
export interface Handled {
  refusal: string | undefined
  effects?: Declared[]
  ms: number
}

/** A call that threw. Its writes are still to be rolled back. */
export interface Failed {
  error: unknown
  /** It lost a deadlock, which says nothing against its events. */
  contended: boolean
}

/** Calls `handleBatch` with the events, or `handle` with the only one. Throws only if the call times out. */
export async function callHandler(
  { app, consumer }: Registered,
  events: Event[],
  sql: Sql,
): Promise<Handled[] | Failed> {
  const loan = new Loan(sql)
  const declarations = new Declarations(app, consumer.name, events, consumer.handle && events[0])
  const { effect, publish } = declarations
  const context = { sql: loan.sql, client: loan.sql.client, effect, publish }
  const started = performance.now()
  const call = async (): Promise<Handled[] | Failed> => {
    try {
      const outcomes = consumer.handleBatch
        ? checked(await consumer.handleBatch([...events], context), events.length)
        : [await consumer.handle?.(events[0] as Event, context)]
      loan.checkFinished()
      loan.end()
      const checking = declarations.check()
      if (checking) await checking
      const ms = (performance.now() - started) / events.length
      return events.map((event, index) => {
        const outcome = outcomes[index]
        const refusal = outcome instanceof Refusal ? outcome.reason : undefined
        return { refusal, effects: declarations.of(event), ms }
      })
    } catch (error) {
      await loan.end()
      return { error, contended: sqlStateOf(loan.lastError) === DEADLOCK }
    }
  }
  try {
    return await within(consumer.timeoutMs, 'The handler', call)
  } finally {
    declarations.end()
    loan.end()
  }
}

/** Anything else, such as a shorter list or one of promises, may hide a refusal. */
function checked(outcomes: unknown, count: number): readonly unknown[] {
  if (outcomes === undefined) return []
  const isOutcome = (outcome: unknown) => outcome === undefined || outcome instanceof Refusal
  if (Array.isArray(outcomes) && outcomes.length === count && outcomes.every(isOutcome)) return outcomes
  throw new EvenkeelError(
    'invalid-definition',
    'handleBatch must return nothing, or a list with one outcome for each event: undefined or refuse(reason).',
  )
}
