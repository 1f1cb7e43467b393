import { Socket } from 'node:net'
import { AggregatorRegistry } from 'prom-client'
import type { Engine } from '../../engine/engine.js'
import { shareCalls } from '../../engine/shared-calls.js'
import { version } from '../../engine/version.js'
import { within } from '../../engine/within.js'
import type { Api } from '../api.js'
import { type Identify, requireToken } from '../auth.js'
import { type Metric, metric, readingMetrics, replayMetrics, statusMetrics } from './store-metrics.js'

/** Within Prometheus's default timeout of 10 s, so that a store that hangs is told apart from a process that is gone. */
const READ_WITHIN_MS = 8000

/** Serves `/metrics`, and counts the answers of the routes that are added after this call. */
export async function offerMetrics(server: Api, engine: Engine, identify: Identify): Promise<void> {
  const answers = new Map<number, number>()
  server.addHook('onResponse', ({ socket }, { statusCode }, done) => {
    // A route that calls others through `inject` has no socket for those, and gives one answer.
    if (socket instanceof Socket) answers.set(statusCode, (answers.get(statusCode) ?? 0) + 1)
    done()
  })

  // However many scrape a store that hangs, they hold one connection.
  const readShared = shareCalls(async (asks: null[]) => {
    const metrics = await readStore(engine)
    return asks.map(() => metrics)
  }, Number.POSITIVE_INFINITY)

  await server.register(async (api: Api) => {
    requireToken(api, identify)
    api.get('/metrics', { schema: { summary: 'Metrics for Prometheus' } }, async (_, reply) => {
      const [store] = await within(READ_WITHIN_MS, 'The store', () => readShared([null])).catch(() => [])
      const registry = AggregatorRegistry.aggregate([
        [
          metric('ready', 'Whether this process could read the store and the log.', [[{}, store ? 1 : 0]]),
          metric('build_info', 'The version that this process runs.', [[{ version }, 1]]),
          metric('process_resident_memory_bytes', 'The memory of this process.', [
            [{}, process.memoryUsage.rss()],
          ]),
          metric(
            'http_responses_total',
            'The answers of this process.',
            [...answers].map(([status, count]) => [{ status: String(status) }, count]),
          ),
          ...(store ?? []),
        ],
      ])
      return reply.type(registry.contentType).send(await registry.metrics())
    })
  })
}

async function readStore(engine: Engine): Promise<Metric[]> {
  const consumers = engine.app.consumers.map(({ name }) => name)
  return [
    ...readingMetrics(await engine.readings()),
    ...statusMetrics(await engine.status()),
    ...replayMetrics(consumers, await engine.replays.list()),
  ]
}
