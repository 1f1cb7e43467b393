import { z } from 'zod'
import type { Engine } from '../../engine/engine.js'
import type { Api } from '../api.js'
import { pageOf, pageQuery, toPage } from '../paging.js'
import type { Waits } from '../waits.js'

const count = z.number()

const status = z.object({
  store: z.enum(['embedded', 'postgresql']),
  lag: count.describe('0 when all that was acknowledged is settled.'),
  parked: count,
  alerts: z.array(
    z.object({
      consumer: z.string(),
      kind: z.string(),
      subject: z.string().optional(),
      count: count.optional(),
      message: z.string(),
    }),
  ),
  consumers: z.array(
    z.object({
      name: z.string(),
      lag: count,
      workers: count,
      applied: count,
      refused: count,
      repeats: count,
      conflicts: count,
    }),
  ),
})

const conflict = z.object({
  consumer: z.string(),
  source: z.string(),
  id: z.string(),
  ingestedAt: z.string(),
  event: z.string().describe("The event's JSON as it was sent."),
})

export function operatorRoutes(api: Api, engine: Engine, waits: Waits): void {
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
    '/conflicts',
    {
      schema: {
        summary: 'Events that reused an identity for other content, oldest first',
        querystring: z.strictObject(pageQuery(z.int())),
        response: { 200: pageOf(conflict) },
      },
    },
    async ({ query: { after, limit } }) =>
      toPage(await engine.conflicts({ after, limit: limit + 1 }), limit, ({ number }) => number),
  )
}
