import { z } from 'zod'
import { SET_ASIDE_KINDS } from '../../engine/consumer/set-aside.js'
import type { Engine } from '../../engine/engine.js'
import type { Api } from '../api.js'
import { optional, pageOf, pageQuery, toPage } from '../paging.js'

const bytes = z.union([z.string(), z.object({ base64: z.string() })]).nullable()

export const setAsideRecord = z.object({
  kind: z.enum(SET_ASIDE_KINDS),
  consumer: z.string(),
  stream: z.string(),
  key: z.string().nullable(),
  source: z.string().nullable(),
  id: z.string().nullable(),
  error: z
    .string()
    .nullable()
    .describe('Why a dead letter cannot be read, or why a discarded event had failed.'),
  ingestedAt: z.string(),
  event: z.string().describe('The record as it was sent.'),
  base64: z.string().optional().describe('Its bytes, if they are not UTF-8 text.'),
  kafka: z
    .object({
      topic: z.string(),
      partition: z.number(),
      offset: z.number(),
      key: bytes,
      headers: z.record(z.string(), bytes),
    })
    .optional()
    .describe('For a dead letter from Kafka, the rest of its record.'),
})

/** Each list's name, in a path and on the command line. */
export const SET_ASIDE_LISTS = {
  conflicts: { kind: 'conflict', summary: 'Events that reused an identity for other content' },
  stale: { kind: 'stale', summary: 'Events whose version had been passed over' },
  discarded: { kind: 'discarded', summary: 'Events that an operator discarded' },
  'dead-letters': { kind: 'dead-letter', summary: 'Records that could not be read' },
} as const

export function setAsideRoutes(api: Api, engine: Engine): void {
  for (const [name, { kind, summary }] of Object.entries(SET_ASIDE_LISTS)) {
    api.get(
      `/${name}`,
      {
        schema: {
          summary: `${summary}, oldest first`,
          querystring: z.strictObject({
            newest: optional(z.stringbool()).describe('`true` starts from the newest.'),
            ...pageQuery(z.int()),
          }),
          response: { 200: pageOf(setAsideRecord) },
        },
      },
      async ({ query: { limit, ...page } }) =>
        toPage(await engine.setAside(kind, { ...page, limit: limit + 1 }), limit, ({ number }) => number),
    )
  }
}
