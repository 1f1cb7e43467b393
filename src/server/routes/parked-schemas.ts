import { z } from 'zod'
import { ACTIONS } from '../../engine/parking/actions.js'
import { PARKING_REASONS } from '../../engine/parking/queue.js'

export const reason = z.enum(PARKING_REASONS)
export const action = z.enum(ACTIONS)

const version = z.union([z.number(), z.string()]).describe('A number, or past 2^53 a decimal string.')
const range = z.object({ epoch: version, from: version, to: version })
const queue = { consumer: z.string(), key: z.string(), stream: z.string() }

export const waitingEvent = z.object({
  source: z.string(),
  id: z.string(),
  type: z.string(),
  version: version.nullable(),
  epoch: version.nullable(),
})

export const parkedKey = z.object({
  ...queue,
  reason,
  waiting: z.number().describe('How many events wait.'),
  since: z.string(),
  head: waitingEvent
    .nullable()
    .describe('The event that failed, reused a version, or is the first after the gap.'),
  missing: range.nullable(),
  error: z.string().nullable(),
  attempts: z.number(),
  retryAt: z.string().nullable().describe('Null for a failure that is left to an operator.'),
})

export const timeline = z.object({
  stream: z.string(),
  key: z.string(),
  parked: parkedKey.nullable(),
  versions: z.array(range.extend({ state: z.enum(['applied', 'waiting', 'missing', 'skipped']) })),
  newest: z.string().nullable(),
  events: z.array(waitingEvent.extend({ ingestedAt: z.string() })).describe('The first 100 that wait.'),
  headEvent: z.string().nullable().describe("The head event's JSON as it was sent."),
})

export const decision = z.object({
  ...queue,
  action,
  reason,
  detail: z.string(),
  by: z.string(),
  note: z.string().nullable(),
  at: z.string(),
})

export const queuePlace = z.object(queue).refine(({ key, stream }) => !`${key}${stream}`.includes('\0'))
