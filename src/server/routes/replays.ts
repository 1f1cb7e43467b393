import type { FastifyReply, FastifyRequest } from 'fastify'
import { z } from 'zod'
import type { Engine } from '../../engine/engine.js'
import { REPLAY_ACTIONS, type Replay } from '../../engine/replay/replay.js'
import type { Api } from '../api.js'
import { pageOf, pageQuery, toPage } from '../paging.js'
import type { Waits } from '../waits.js'
import { difference, effectPolicy, rate, replay } from './replay-schemas.js'
import { signature, signedBody } from './signature.js'

const ofConsumer = z.object({ consumer: z.string() })
const named = ofConsumer.extend({ name: z.string() })
const steering = z.strictObject({ rate, ...signature }).nullish()

const one = {
  description: 'With `Prefer: wait=SECONDS` it waits for as long as the replay is running.',
  response: { 200: replay },
}

export function replayRoutes(api: Api, { replays }: Engine, waits: Waits): void {
  // Without a wait the answer is the replay as the request left it, so a caller can tell that it was set running.
  const awaited = (request: FastifyRequest, reply: FastifyReply, changed: Replay): Promise<Replay> =>
    waits.during(request, reply, async (wait) =>
      wait.waitMs && changed.state === 'running' ? replays.get(changed, wait) : changed,
    )

  api.get(
    '/replays',
    { schema: { summary: 'Every replay, oldest first', response: { 200: pageOf(replay) } } },
    async () => ({ items: await replays.list(), next: null }),
  )

  api.post(
    '/replays/:consumer',
    {
      schema: {
        summary: 'Start a replay, or go on with an unfinished one of that name',
        params: ofConsumer,
        body: z.strictObject({
          into: z.string(),
          rate,
          effects: effectPolicy
            .optional()
            .describe('`unsent` queues those whose business key never was. Default `block`.'),
          keys: z.array(z.string()).optional(),
          from: z.string().optional().describe('The consumer whose history a new one is to be given.'),
        }),
        ...one,
      },
    },
    async (request, reply) =>
      awaited(request, reply, await replays.start(request.params.consumer, request.body)),
  )

  api.post(
    '/replays/:consumer/rollback',
    {
      schema: {
        summary: 'Promote the tables that were live before',
        params: ofConsumer,
        body: steering,
        ...one,
      },
    },
    async (request, reply) =>
      awaited(request, reply, await replays.rollback(request.params.consumer, signedBody(request.body))),
  )

  api.get(
    '/replays/:consumer/:name',
    { schema: { summary: "A replay's progress and report", params: named, ...one } },
    (request, reply) => waits.during(request, reply, (wait) => replays.get(request.params, wait)),
  )

  api.get(
    '/replays/:consumer/:name/differences',
    {
      schema: {
        summary: 'The rows that differ from live: the first 10,000 of each table',
        params: named,
        querystring: z.strictObject(pageQuery(z.int())),
        response: { 200: pageOf(difference) },
      },
    },
    async ({ params, query: { after, limit } }) =>
      toPage(await replays.differences(params, { after, limit: limit + 1 }), limit, ({ number }) => number),
  )

  api.post(
    '/replays/:consumer/:name/:action',
    {
      schema: {
        summary: 'Pause, resume, cancel, catch up, promote or drop a replay',
        params: named.extend({ action: z.enum(REPLAY_ACTIONS) }),
        body: steering,
        ...one,
      },
    },
    async (request, reply) => {
      const { action, ...which } = request.params
      const changed = await replays.decide(action, { ...signedBody(request.body), ...which })
      return awaited(request, reply, changed)
    },
  )
}
