import { z } from 'zod'
import type { Engine } from '../../engine/engine.js'
import { checkChoice } from '../../engine/options.js'
import type { Api } from '../api.js'
import { optional } from '../paging.js'
import { type Sample, trendOf, trendPoint } from './trend.js'

const EVERY_MS = 2000
const KEPT_MINUTES = 60
const MOST_POINTS = 180

/** Keeps an hour of readings while the server listens, so that whoever opens the console sees what led up to now. */
export function trendRoute(api: Api, engine: Engine): void {
  const samples: Sample[] = []
  let timer: NodeJS.Timeout | undefined
  let closed = false

  async function sample(): Promise<void> {
    // An outage leaves a hole in the charts. The status and the log tell of its cause.
    const readings = await engine.readings().catch(() => undefined)
    const atMs = Date.now()
    if (readings) samples.push({ atMs, readings })
    while ((samples[0]?.atMs ?? atMs) < atMs - (KEPT_MINUTES + 1) * 60_000) samples.shift()
    // Early in each step, so that every step gets one.
    if (!closed) timer = setTimeout(sample, EVERY_MS - (atMs % EVERY_MS) + 50).unref()
  }
  api.addHook('onListen', async () => void sample())
  api.addHook('preClose', async () => {
    closed = true
    clearTimeout(timer)
  })

  api.get(
    '/status/trend',
    {
      schema: {
        summary: "The store's rates, lag and delays, since this process began to listen",
        querystring: z.strictObject({
          consumer: optional(z.string()).describe('Default: all, added up.'),
          minutes: optional(z.coerce.number().int().min(1).max(KEPT_MINUTES)).describe('Default 15.'),
        }),
        response: { 200: z.object({ points: z.array(trendPoint) }) },
      },
    },
    async ({ query: { consumer, minutes = 15 } }) => {
      const names = engine.app.consumers.map(({ name }) => name)
      if (consumer !== undefined) checkChoice('consumer', consumer, names)
      const chosen = samples.map(({ atMs, readings }) => ({
        atMs,
        readings: readings.filter((reading) => reading.consumer === (consumer ?? reading.consumer)),
      }))
      const spanMs = minutes * 60_000
      const stepMs = Math.ceil(spanMs / MOST_POINTS / EVERY_MS) * EVERY_MS
      const toMs = Date.now()
      return { points: trendOf(chosen, { fromMs: toMs - spanMs, toMs, stepMs }) }
    },
  )
}
