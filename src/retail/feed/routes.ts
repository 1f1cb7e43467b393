import { EvenkeelError, outlineOf } from 'evenkeel'
import { optional, type Routes } from 'evenkeel/server'
import { z } from 'zod'
import { branchFor, FOR_BRANCHES } from '../branches/confinement.js'
import { code } from '../code.js'
import { Feed } from './feed.js'

export const feedRoutes: Routes = (api, engine) => {
  const feed = new Feed(engine, (error) => {
    // The engine's own failures, such as an outage, are logged where they arise.
    if (!(error instanceof EvenkeelError)) api.log.error({ error: outlineOf(error) }, 'A feed failed')
  })

  api.get(
    '/changes',
    {
      config: FOR_BRANCHES,
      exposeHeadRoute: false,
      schema: {
        summary: 'Levels as they change, as server-sent events',
        description: 'Each `data` is a level, as in `/v1/stock`.',
        querystring: z.strictObject({ branch: optional(code) }),
        headers: z.looseObject({
          'last-event-id': optional(z.string()).describe(
            'Resumes after that event. `0` starts with every level.',
          ),
        }),
      },
    },
    ({ caller, query, headers }, reply) =>
      feed.open(branchFor(caller, query.branch), headers['last-event-id'], () => reply.eventStream()),
  )
}
