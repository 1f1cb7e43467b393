import { inParts, type Sent } from '../workloads.js'
import type { Contestant } from './contestant.js'
import { applyAllOnce, type Execute } from './tables.js'
import { inLanes } from './textbook.js'

const CONNECTIONS = 2
const BATCH = 8000

/**
 * The textbook consumer with Evenkeel's batches, and nothing else of it: no log, validation,
 * fingerprint, journal or parking, and one bad event stops it. It shows what those cost.
 */
export const batched: Contestant = inLanes(
  'Bare batches, by hand',
  CONNECTIONS,
  async (client, log, subject) => {
    const execute: Execute = (text, values) => client.query(text, values)
    for (const part of inParts(log, BATCH)) {
      await client.query('begin')
      await applyAllOnce(
        execute,
        subject,
        part.map((json): Sent => JSON.parse(json)),
      )
      await client.query('commit')
    }
  },
)
