import type { Engine } from 'evenkeel'
import { ApiError } from '../client/transport.js'
import type { Client } from './client.js'
import { number } from './output.js'

/** A server that was stopped may have left acknowledged events behind, and a report of stock should count them. */
export function applyWaitingEvents(client: Client, engine: Engine | undefined): Promise<void> {
  return applyOrWarn(client, engine).catch((error: unknown) => {
    // A branch's key may not see the status.
    if (error instanceof ApiError && error.code === 'forbidden') return
    if (!(error instanceof ApiError && /^(broker|topic)-unavailable$/.test(error.code))) throw error
    console.error('The lag cannot be read from Kafka, so events may be missing from these levels.')
  })
}

async function applyOrWarn(client: Client, engine: Engine | undefined): Promise<void> {
  const { lag, consumers } = await client.status()
  const failed = consumers.find(({ name }) => name === 'stock')?.parked.failed
  if (failed)
    console.error(`SKUs whose levels lack parked events: ${number(failed)}. "evenkeel parked" lists them.`)
  if (lag === 0) return
  if (engine && consumers.some(({ workers }) => workers === 0)) {
    console.error(`Applying ${number(lag)} waiting events first`)
    await engine.consume()
    await client
      .catchUp()
      .catch((error: Error) => console.error(`Some events are still waiting. ${error.message}`))
  } else console.error(`${number(lag)} events are still waiting, and may be missing from these levels.`)
}
