import { z } from 'zod'
import { MODES } from '../../engine/consumer/consumer.js'
import { FINDINGS } from '../../engine/consumer/findings.js'
import type { Engine } from '../../engine/engine.js'
import { ORDERINGS } from '../../engine/event/stream.js'
import type { Api } from '../api.js'
import type { Waits } from '../waits.js'

const count = z.number()

const byReason = z.object({ gap: count, reset: count, failed: count, throttled: count })

const counts = {
  applied: count,
  refused: count,
  repeats: count,
  conflicts: count,
  stale: count,
  discarded: count,
  deadLetters: count,
  filtered: count.describe('Tombstones, and the records that a decoder passed over.'),
}

const audit = z.object({
  ok: z.boolean(),
  consumers: z.array(
    z.object({
      name: z.string(),
      taken: count.describe('Records read from the log. The other counts add up to it.'),
      ...counts,
      parked: count.describe('Events, not keys.'),
      mismatches: z.array(z.object({ subject: z.string(), message: z.string() })),
    }),
  ),
})

const status = z.object({
  store: z.enum(['embedded', 'postgresql']),
  log: z.enum(['postgresql', 'kafka']),
  lag: count.describe(
    '0 when all that was acknowledged, and every event that it published, is settled, or parked for a reason other than throttled.',
  ),
  parked: count.describe('Keys, whatever the reason.'),
  alerts: z.array(
    z.object({
      consumer: z.string(),
      kind: z.string(),
      subject: z.string().optional(),
      count: count.optional(),
      message: z.string(),
    }),
  ),
  hotKeys: z.array(z.object({ consumer: z.string(), key: z.string(), handled: count, waiting: count })),
  consumers: z.array(
    z.object({
      name: z.string(),
      mode: z.enum(MODES),
      streams: z.array(z.object({ name: z.string(), ordering: z.enum(ORDERINGS) })),
      lag: count,
      workers: count,
      ...counts,
      parked: byReason,
      parkedSeconds: byReason.describe('How long the oldest key has been parked, or 0.'),
      findings: z.array(z.object({ stream: z.string(), kind: z.enum(FINDINGS), count, example: z.string() })),
    }),
  ),
  effects: z.array(
    z.object({ name: z.string(), waiting: count, failed: count, cancelled: count, delivered: count }),
  ),
})

export function statusRoutes(api: Api, engine: Engine, waits: Waits): void {
  api.get(
    '/status',
    {
      schema: {
        summary: 'Lag, alerts and counts',
        description:
          'With `Prefer: wait=SECONDS` it first waits until all that was acknowledged before it is settled.',
        response: { 200: status, 202: status.describe('The wait ran out first.') },
      },
    },
    async (request, reply) => {
      const inTime = await waits.during(request, reply, async (wait) => !wait.waitMs || engine.catchUp(wait))
      return reply.code(inTime ? 200 : 202).send(await engine.status())
    },
  )

  api.get(
    '/caught-up',
    {
      config: { keys: 'all' },
      schema: {
        summary: 'Waits as the status does, for a key that may not see the status',
        response: { 200: z.object({ caughtUp: z.boolean() }) },
      },
    },
    async (request, reply) => ({
      caughtUp: await waits.during(request, reply, (wait) => engine.catchUp(wait)),
    }),
  )

  api.get(
    '/audit',
    {
      schema: {
        summary: "What became of every event, and the consumers' own checks",
        response: { 200: audit },
      },
    },
    () => engine.audit(),
  )
}
