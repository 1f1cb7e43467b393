import { z } from 'zod'
import type { Engine } from '../../engine/engine.js'
import { LOSS_KINDS } from '../../engine/losses/records.js'
import type { Api } from '../api.js'
import { pageOf, pageQuery, toPage } from '../paging.js'
import { signature, signed, signedBody } from './signature.js'

const loss = z.object({
  consumer: z.string(),
  stream: z.string(),
  kind: z.enum(LOSS_KINDS),
  topic: z.string(),
  partition: z.number().nullable(),
  from: z.number().nullable().describe('The first offset, or null for a whole topic.'),
  to: z.number().nullable().describe('The last offset.'),
  detail: z.string(),
  at: z.string(),
  waiting: z.boolean().describe('The partition stands still until the loss is accepted.'),
  accepted: signed.nullable(),
})

export function lossRoutes(api: Api, { losses }: Engine): void {
  api.get(
    '/losses',
    {
      schema: {
        summary: 'What Kafka lost before a consumer had read it, newest first',
        querystring: z.strictObject(pageQuery(z.int())),
        response: { 200: pageOf(loss) },
      },
    },
    async ({ query: { after, limit } }) =>
      toPage(await losses.list({ before: after, limit: limit + 1 }), limit, ({ number }) => number),
  )

  api.post(
    '/losses/:consumer/accept',
    {
      schema: {
        summary: 'Let a consumer go on without the records that it waits for',
        params: z.object({ consumer: z.string() }),
        body: z.strictObject(signature).nullish(),
        response: { 200: z.object({ accepted: z.array(loss) }) },
      },
    },
    async ({ params, body }) => ({
      accepted: await losses.accept(params.consumer, signedBody(body)),
    }),
  )
}
