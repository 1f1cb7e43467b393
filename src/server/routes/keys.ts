import { z } from 'zod'
import type { Engine } from '../../engine/engine.js'
import { limits } from '../../engine/event/limits.js'
import { quote } from '../../engine/event/text.js'
import { invalidOption } from '../../engine/options.js'
import type { Access } from '../access.js'
import type { Api } from '../api.js'
import { optional, pageOf, pageQuery, toPage } from '../paging.js'
import { signature } from './signature.js'

const key = z.object({
  id: z.string(),
  scope: z.string().nullable().describe('In the stock service, a branch. Null for a read-only key.'),
  note: z.string().nullable(),
  createdAt: z.string(),
  revokedAt: z.string().nullable(),
})

const wanted = z
  .strictObject({
    scopes: z.array(z.string()).min(1).max(limits.requestEvents).optional(),
    readOnly: z.literal(true).optional(),
    note: signature.note,
  })
  .refine(({ scopes, readOnly }) => !scopes !== !readOnly, 'Give either scopes or readOnly')

const config = { keys: 'none' } as const

export function keyRoutes(api: Api, { accessKeys }: Engine, access: Access | undefined): void {
  function normalize(scope: string): string {
    if (!access) throw invalidOption('This app has no scopes, so its keys can only be read-only.')
    try {
      return access.normalizeScope(scope)
    } catch (error) {
      if (!(error instanceof RangeError)) throw error
      throw invalidOption(`${quote(scope)} cannot have a key: ${error.message}.`)
    }
  }

  api.post(
    '/keys',
    {
      config,
      schema: {
        summary: 'Make a key for each scope, or a read-only one. Only this answer shows their tokens.',
        body: wanted,
        response: { 201: z.object({ keys: z.array(key.extend({ token: z.string() })) }) },
      },
    },
    async ({ body: { scopes, note } }, reply) => {
      const keys = await accessKeys.create(scopes?.map(normalize) ?? [null], note)
      return reply.code(201).header('cache-control', 'no-store').send({ keys })
    },
  )

  api.get(
    '/keys',
    {
      config,
      schema: {
        summary: 'The keys, oldest first',
        querystring: z.strictObject({ scope: optional(z.string()), ...pageQuery(z.int()) }),
        response: { 200: pageOf(key) },
      },
    },
    async ({ query: { scope, after, limit } }) => {
      const keys = await accessKeys.list({ scope: scope && normalize(scope), after, limit: limit + 1 })
      return toPage(keys, limit, ({ number }) => number)
    },
  )

  api.post(
    '/keys/:id/revoke',
    {
      config,
      schema: { summary: 'End a key for good', params: z.object({ id: z.string() }), response: { 200: key } },
    },
    ({ params }) => accessKeys.revoke(params.id),
  )
}
