import { z } from 'zod'
import type { Engine } from '../../engine/engine.js'
import { hasCode } from '../../engine/errors.js'
import { EVENT_STATUSES } from '../../engine/intake/result.js'
import type { Api } from '../api.js'
import { cursorOf, pageQuery } from '../paging.js'
import { timeline, waitingEvent } from './parked-schemas.js'
import { setAsideRecord } from './set-aside.js'

const sighting = waitingEvent.extend({
  stream: z.string(),
  key: z.string(),
  time: z.string().nullable(),
  ingestedAt: z.string(),
  processedAt: z.string().nullable().describe('Null while it waits.'),
  refusal: z.string().nullable(),
  ignored: z.boolean(),
  event: z.string().describe('Its JSON as it was stored: as sent, with any attributes that intake added.'),
})

const setAside = z.array(setAsideRecord).describe('Its latest 20 records that are kept and not applied.')

export const eventStory = z.object({
  unread: z
    .boolean()
    .nullable()
    .describe('It is in the log, and no consumer has read it. Null if the log cannot be searched now.'),
  consumers: z.array(
    z.object({
      consumer: z.string(),
      status: z.enum(EVENT_STATUSES),
      reason: z.string().nullable(),
      sighting: sighting.nullable(),
    }),
  ),
  setAside,
})

export const keyStory = z.object({
  streams: z.array(timeline),
  items: z.array(sighting).describe('The events that had their turn, newest first.'),
  next: z.string().nullable(),
  setAside,
})

export function findRoutes(api: Api, engine: Engine): void {
  api.get(
    '/find/event',
    {
      schema: {
        summary: 'What each consumer made of an event',
        querystring: z.strictObject({ source: z.string('is required'), id: z.string('is required') }),
        response: { 200: eventStory },
      },
    },
    async ({ query }) => {
      // The log first, so that an event which is read in between is found in one place or the other.
      const stored = await engine.outcome(query).then(Boolean, (error: unknown) => {
        if (hasCode(error, 'overloaded', 'broker-unavailable', 'topic-unavailable')) return null
        throw error
      })
      const story = await engine.find.event(query)
      return { unread: story.consumers.length === 0 && stored, ...story }
    },
  )

  api.get(
    '/find/key',
    {
      schema: {
        summary: 'Where a key stands in a consumer, and its latest events',
        querystring: z.strictObject({
          consumer: z.string('is required'),
          key: z.string('is required'),
          ...pageQuery(z.tuple([z.int().min(0), z.int().min(0)])),
        }),
        response: { 200: keyStory },
      },
    },
    async ({ query: { consumer, key, after, limit } }) => {
      const streams = await engine.parked.show(consumer, key)
      const { events, before, setAside } = await engine.find.key(consumer, key, { before: after, limit })
      return { streams, items: events, next: before && cursorOf(before), setAside }
    },
  )
}
