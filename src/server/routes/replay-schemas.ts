import { z } from 'zod'
import { EFFECT_POLICIES, REPLAY_STATES } from '../../engine/replay/replay.js'
import { signed } from './signature.js'

const count = z.number()
const byName = z.record(z.string(), count)
const values = z.record(z.string(), z.string().nullable())

export const rate = z.number().nullish().describe('Events a second. Null is no limit.')
export const effectPolicy = z.enum(EFFECT_POLICIES)

export const replay = z.object({
  consumer: z.string(),
  name: z.string(),
  schema: z.string(),
  state: z.enum(REPLAY_STATES),
  goal: z.enum(['compare', 'promote']),
  rate: count.nullable(),
  effects: effectPolicy,
  keys: z.array(z.string()).nullable(),
  from: z.string().nullable(),
  events: count,
  total: count.nullable().describe('The events in the journal now. Null for chosen keys.'),
  position: count,
  livePosition: count,
  perSecond: count.nullable(),
  secondsLeft: count.nullable().describe('Null unless it is running and gaining on the journal.'),
  effectsBlocked: count,
  blocked: byName,
  queued: byName,
  otherOutcomes: count.describe('Events that the handler refused and had applied, or the other way round.'),
  differences: count.nullable(),
  comparison: z
    .object({
      position: count,
      at: z.string(),
      tables: z.array(z.object({ table: z.string(), differences: count })),
      notes: z.array(z.string()).describe('What could not be compared.'),
    })
    .nullable(),
  mixed: z.boolean().describe('Processes that may have different code have run it.'),
  error: z.string().nullable(),
  previous: z.boolean().describe('A rollback promotes it.'),
  createdAt: z.string(),
  promoted: signed.nullable(),
})

export const difference = z.object({
  table: z.string(),
  key: values,
  live: values.nullable().describe('Null on the side that lacks the row.'),
  replay: values.nullable(),
})
