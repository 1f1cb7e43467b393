import { EvenkeelError } from '../errors.js'
import type { Event } from '../event/stream.js'
import type { Consumer, HandlerContext } from './consumer.js'
import { Refusal } from './outcome.js'

/** Gives the events to the consumer's handler, and returns each one's reason for refusal, if it has one. */
export async function callHandler(
  consumer: Consumer,
  events: readonly Event[],
  context: HandlerContext,
): Promise<(string | undefined)[]> {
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
    return events.map((_, index) => {
      const outcome = outcomes[index]
      return outcome instanceof Refusal ? outcome.reason : undefined
    })
  } finally {
    clearTimeout(timer)
  }
}

/** With a list of another length, nobody can say which event a refusal was meant for. */
function checked(outcomes: unknown, count: number): readonly unknown[] {
  if (outcomes === undefined) return []
  if (Array.isArray(outcomes) && outcomes.length === count) return outcomes
  throw new EvenkeelError(
    'invalid-definition',
    'handleBatch must return nothing, or a list with one outcome for each event.',
  )
}
