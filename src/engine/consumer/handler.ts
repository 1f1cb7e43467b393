import type { Sql } from '../database/database.js'
import { EvenkeelError } from '../errors.js'
import type { Event } from '../event/stream.js'
import type { Consumer } from './consumer.js'
import { lend } from './loan.js'
import { Refusal } from './outcome.js'

/** Gives the events to the consumer's handler, and returns each one's reason for refusal, if it has one. */
export async function callHandler(
  consumer: Consumer,
  events: readonly Event[],
  sql: Sql,
): Promise<(string | undefined)[]> {
  const loan = lend(sql)
  const context = { sql: loan.sql }
  let timer: NodeJS.Timeout | undefined
  let timedOut = false
  const timeout = new Promise<never>((_, reject) => {
    timer = setTimeout(() => {
      timedOut = true
      reject(new EvenkeelError('handler-timeout', `The handler took longer than ${consumer.timeoutMs} ms.`))
    }, consumer.timeoutMs)
  })

  const run = async (): Promise<readonly unknown[]> => {
    if (consumer.handleBatch) return checked(await consumer.handleBatch([...events], context), events.length)
    const outcomes: unknown[] = []
    for (const event of events) {
      if (timedOut) break
      outcomes.push(await consumer.handle(event, context))
    }
    return outcomes
  }

  try {
    const outcomes = await Promise.race([run(), timeout])
    loan.giveBack()
    return events.map((_, index) => {
      const outcome = outcomes[index]
      return outcome instanceof Refusal ? outcome.reason : undefined
    })
  } finally {
    clearTimeout(timer)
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
