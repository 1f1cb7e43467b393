import { z } from 'zod'
import type { Engine } from '../../engine/engine.js'
import { eventsOfMessage } from '../../engine/event/binding.js'
import { quote } from '../../engine/event/text.js'
import { traceOf } from '../../engine/event/trace.js'
import { EVENT_STATUSES } from '../../engine/intake/result.js'
import { type Access, confinement, forbidden } from '../access.js'
import type { Api } from '../api.js'
import { Problem } from '../problem.js'
import type { Waits } from '../waits.js'

const result = z.object({
  source: z.string(),
  id: z.string(),
  status: z.enum(EVENT_STATUSES),
  reason: z.string().optional(),
})
const results = z.object({ results: z.array(result) })

export function eventRoutes(
  api: Api,
  engine: Engine,
  waits: Waits,
  { intake, access }: { intake: boolean; access?: Access },
): void {
  // The engine parses the body itself, to keep each event's bytes and every digit of its numbers.
  api.removeAllContentTypeParsers()
  api.addContentTypeParser('*', { parseAs: 'buffer' }, (_, body, done) => done(null, body))

  api.post(
    '/events',
    {
      config: { keys: 'all' },
      schema: {
        summary: 'Store events, if all are valid',
        description:
          'Takes structured, batch and binary CloudEvents, and the same object or array as plain JSON. Sending an event again is always safe.',
        headers: z.looseObject({
          prefer: z.string().optional().describe('`wait=SECONDS` waits for the outcomes, for up to 60 s.'),
        }),
        response: {
          200: results.describe('Every event is settled or parked.'),
          202: results.describe('Every event is durable, and some are still queued.'),
        },
      },
    },
    async (request, reply) => {
      // Not a 4xx, which would tell a misrouted sender to drop its events.
      if (!intake)
        throw new Problem(
          503,
          'no-intake',
          'This process is a worker, and takes no events. Send them to an HTTP node.',
        )
      const encoding = request.headers['content-encoding'] ?? 'identity'
      if (encoding !== 'identity') {
        throw new Problem(
          415,
          'unsupported-media-type',
          `Content-Encoding ${encoding} is not supported. Send the body as it is.`,
        )
      }
      const events = eventsOfMessage(request.headers, (request.body as Buffer | undefined) ?? Buffer.alloc(0))
      return waits.during(request, reply, async (wait) => {
        const results = await engine.publish(events, {
          ...wait,
          trace: traceOf(request.raw.headers as Record<string, unknown>),
          ...confinement(engine, access, request.caller),
        })
        reply.code(wait.waitMs && results.every(({ status }) => status !== 'queued') ? 200 : 202)
        return { results }
      })
    },
  )

  api.get(
    '/events/outcome',
    {
      config: { keys: 'all' },
      schema: {
        summary: 'What has become of an event',
        querystring: z.strictObject({ source: z.string('is required'), id: z.string('is required') }),
        response: { 200: result },
      },
    },
    async ({ query, caller: { scope } }) => {
      if (scope !== undefined && access?.scopeOfSource(query.source) !== scope)
        throw forbidden(`This key can ask only about the sources of ${quote(scope)}.`)
      const outcome = await engine.outcome(query)
      if (!outcome)
        throw new Problem(404, 'unknown-event', 'No event with this source and id has been stored.')
      return outcome
    },
  )
}
