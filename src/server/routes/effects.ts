import { z } from 'zod'
import { EFFECT_STATES } from '../../engine/effects/listing.js'
import type { Engine } from '../../engine/engine.js'
import { limits } from '../../engine/event/limits.js'
import type { Api } from '../api.js'
import { optional, pageOf, pageQuery, toPage } from '../paging.js'
import { signature, signed, signedBody } from './signature.js'

const state = z.enum(EFFECT_STATES)

const effect = z.object({
  number: z.number(),
  name: z.string(),
  businessKey: z.string(),
  idempotencyKey: z.string(),
  consumer: z.string().nullable().describe('Null for what a producer published.'),
  key: z.string().nullable(),
  state: state.describe('`behind` waits for an earlier effect of its name and key.'),
  attempts: z.number(),
  error: z.string().nullable(),
  since: z.string(),
  dueAt: z.string().nullable(),
  payload: z.string().describe('As JSON text, cut off after 4,096 characters.'),
  cancelled: signed.nullable(),
})

const selection = z.strictObject({
  numbers: z.array(z.int()).max(limits.requestEvents).optional(),
  all: z
    .boolean()
    .optional()
    .describe('In place of `numbers`: all that `name`, `state` and `key` let through.'),
  name: z.string().optional(),
  state: state.optional(),
  key: z.string().optional(),
})

export function effectRoutes(api: Api, { effects }: Engine): void {
  api.get(
    '/effects',
    {
      schema: {
        summary: 'The effects that have not been delivered, oldest first',
        querystring: z.strictObject({
          name: optional(z.string()),
          state: optional(state).describe('Cancelled ones are listed only when they are asked for.'),
          key: optional(z.string()),
          ...pageQuery(z.int()),
        }),
        response: { 200: pageOf(effect) },
      },
    },
    async ({ query }) =>
      toPage(await effects.list({ ...query, limit: query.limit + 1 }), query.limit, ({ number }) => number),
  )

  api.post(
    '/effects/retry',
    {
      schema: {
        summary: 'Try failed effects, and those that wait out a pause, again now',
        body: selection,
        response: { 200: z.object({ retried: z.number() }) },
      },
    },
    async ({ body }) => ({ retried: await effects.retry(body) }),
  )

  api.post(
    '/effects/cancel',
    {
      schema: {
        summary: 'Give up on effects, except any that is being sent',
        body: selection.extend(signature),
        response: { 200: z.object({ cancelled: z.number() }) },
      },
    },
    async ({ body }) => ({ cancelled: await effects.cancel(signedBody(body)) }),
  )

  for (const [action, summary] of [
    ['hold', 'Let no effect leave the store, as after a restore'],
    ['release', 'Let held effects go'],
  ] as const) {
    api.post(
      `/effects/${action}`,
      {
        schema: {
          summary,
          body: z.strictObject(signature).nullish(),
          response: { 200: z.object({ changed: z.boolean().describe('False if it was so already.') }) },
        },
      },
      async ({ body }) => ({ changed: await effects[action](signedBody(body)) }),
    )
  }

  const named = z.strictObject({ name: z.string() })
  api.post(
    '/effects/switch-off',
    {
      schema: {
        summary: 'Stop queueing an effect that no process delivers any more',
        body: named,
        response: { 200: named },
      },
    },
    async ({ body }) => {
      await effects.switchOff(body.name)
      return body
    },
  )
}
