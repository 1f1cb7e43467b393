// Compiled in a project that has installed the package. It is never run.

import { type App, defineApp, defineConsumer, defineStream, refuse, startEngine } from 'evenkeel'
import { BranchClient } from 'evenkeel/client'
import { createServer } from 'evenkeel/server'
import { startTester } from 'evenkeel/testing'
import { z } from 'zod'

const payments = defineStream({
  name: 'payments',
  ordering: 'arrival',
  events: { Paid: z.object({ cents: z.int() }), Noted: z.object({ text: z.string() }) },
})

const billing = defineConsumer({
  name: 'billing',
  streams: [payments],
  handle(event) {
    // @ts-expect-error: only one of the types has it
    event.data.cents
    if (event.type === 'Paid' && event.data.cents < 0) return refuse('negative')
  },
})

const app: App = defineApp({ consumers: [billing] })
const engine = await startEngine(app, { data: 'data' })
const server = await createServer(engine, {
  tokens: ['token'],
  routes: (api) => void api.get('/me', ({ caller }) => caller.role.toUpperCase()),
})
await server.listen({ port: 0 })

const branch = new BranchClient({ url: 'http://127.0.0.1:8080', token: 'token', branch: 'YORK' })
await branch.record({ type: 'StockMovementRecorded', subject: 'TEA', data: { delta: -1 } })
// @ts-expect-error: a movement has a delta
await branch.record({ type: 'StockMovementRecorded', subject: 'TEA', data: {} })

const tester = await startTester(app)
// @ts-expect-error: a case has events
await tester.check({ outcomes: ['applied'] })
