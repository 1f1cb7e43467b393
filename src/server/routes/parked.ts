import { z } from 'zod'
import type { Engine } from '../../engine/engine.js'
import { limits } from '../../engine/event/limits.js'
import { quote } from '../../engine/event/text.js'
import type { Api } from '../api.js'
import { optional, pageOf, pageQuery, toPage } from '../paging.js'
import { Problem } from '../problem.js'
import type { Waits } from '../waits.js'
import { action, decision, parkedKey, queuePlace, reason, timeline } from './parked-schemas.js'
import { signature, signedBody } from './signature.js'

/** Long enough for a worker to take the key's turn, so that the answer says whether the action helped. */
const TURN_MS = 2000

const consumer = z.string()
const key = z.string()
const stream = z.string().optional().describe('Only the queue in this stream.')

export function parkedRoutes(api: Api, { parked }: Engine, waits: Waits): void {
  api.get(
    '/parked',
    {
      schema: {
        summary: 'The parked keys, by consumer and key',
        querystring: z.strictObject({
          consumer: optional(consumer),
          reason: optional(reason),
          ...pageQuery(queuePlace),
        }),
        response: { 200: pageOf(parkedKey) },
      },
    },
    async ({ query }) =>
      toPage(await parked.list({ ...query, limit: query.limit + 1 }), query.limit, (last) =>
        queuePlace.parse(last),
      ),
  )

  api.get(
    '/parked/:consumer/:key',
    {
      schema: {
        summary: "A key's versions applied, waiting and missing, in each stream",
        params: z.object({ consumer, key }),
        response: { 200: z.object({ streams: z.array(timeline) }) },
      },
    },
    async ({ params }) => {
      const streams = await parked.show(params.consumer, params.key)
      if (streams.length > 0) return { streams }
      throw new Problem(
        404,
        'not-parked',
        `Key ${quote(params.key)} is not parked, and has no order to show.`,
      )
    },
  )

  api.post(
    '/parked/:consumer/:key/:action',
    {
      schema: {
        summary: 'Decide about one parked key',
        description: "It waits 2 s for the key's next turn, or as long as `Prefer: wait` says.",
        params: z.object({ consumer, key, action }),
        body: z
          .strictObject({
            ...signature,
            stream,
            id: z.string().optional().describe('Act only if the head event has this id.'),
            reason: reason.optional().describe('Act only if the key is parked for this reason.'),
          })
          .nullish(),
        response: {
          200: z.object({
            decisions: z.array(decision),
            parked: z.array(parkedKey).describe('What is parked afterwards.'),
          }),
        },
      },
    },
    (request, reply) => {
      const { action, ...target } = request.params
      return waits.during(
        request,
        reply,
        (wait) => parked.decide(action, { ...signedBody(request.body), ...target, ...wait }),
        TURN_MS,
      )
    },
  )

  api.post(
    '/parked/:consumer/:action',
    {
      schema: {
        summary: 'Decide about many parked keys: those in `keys`, or `all` that are parked for `reason`',
        params: z.object({ consumer, action }),
        body: z.strictObject(
          {
            ...signature,
            stream,
            keys: z.array(key).max(limits.requestEvents).optional(),
            all: z.boolean().optional(),
            reason: reason.optional(),
            id: z.string().optional().describe('Only the keys whose head event has this id.'),
          },
          {
            error: ({ code }) =>
              code === 'invalid_type' ? 'The body must be an object with keys or all' : undefined,
          },
        ),
        response: { 200: z.object({ decided: z.number(), untouched: z.array(key) }) },
      },
    },
    ({ params: { action, consumer }, body }) => parked.decideMany(action, { ...signedBody(body), consumer }),
  )

  api.get(
    '/decisions',
    {
      schema: {
        summary: 'What was decided about parked keys, newest first',
        querystring: z.strictObject({
          consumer: optional(consumer),
          key: optional(key),
          ...pageQuery(z.int()),
        }),
        response: { 200: pageOf(decision) },
      },
    },
    async ({ query: { after, limit, ...filter } }) =>
      toPage(
        await parked.decisions({ ...filter, before: after, limit: limit + 1 }),
        limit,
        ({ number }) => number,
      ),
  )
}
