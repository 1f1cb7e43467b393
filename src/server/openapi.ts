import swagger from '@fastify/swagger'
import type { StandardJSONSchemaV1, StandardSchemaV1 } from '@standard-schema/spec'
import { jsonSchemaTransform } from 'fastify-type-provider-zod'
import type { App } from '../engine/app.js'
import { version } from '../engine/version.js'
import type { Api } from './api.js'

type Operations = Record<string, { requestBody?: object; responses?: Record<string, object> }>

const text = { type: 'string' }
const whole = { type: ['integer', 'string'] }

const problem = {
  description: 'A problem (RFC 9457). After 429 or 503, send again when `Retry-After` says.',
  content: {
    'application/problem+json': {
      schema: {
        type: 'object',
        required: ['title', 'status', 'code', 'detail'],
        properties: {
          title: text,
          status: { type: 'integer' },
          code: text,
          detail: text,
          index: { type: 'integer' },
          source: text,
          id: text,
          field: text,
        },
      },
    },
  },
}

/** Serves `/openapi.json` for the routes that are added after this call. */
export async function describeApi(server: Api, app: App): Promise<void> {
  await server.register(swagger, {
    openapi: {
      openapi: '3.1.0',
      info: { title: 'Evenkeel', version },
      components: { securitySchemes: { token: { type: 'http', scheme: 'bearer' } } },
      security: [{ token: [] }],
    },
    transform: jsonSchemaTransform,
    transformObject(document) {
      const api = 'openapiObject' in document ? document.openapiObject : document.swaggerObject
      for (const [path, operations] of Object.entries(api.paths as Record<string, Operations>)) {
        for (const operation of Object.values(operations)) {
          operation.responses = { ...operation.responses, default: problem }
          if (path === '/v1/events') operation.requestBody = eventsBody(app)
        }
      }
      return api
    },
  })
  server.get('/openapi.json', { schema: { hide: true } }, async () => server.swagger())
}

function eventsBody(app: App): object {
  const one = {
    oneOf: app.streams.flatMap((stream) =>
      Object.entries(stream.events)
        .filter(([type]) => !stream.internal.includes(type))
        .map(([type, schema]) => ({
          title: type,
          description: stream.upcasters
            .get(type)
            ?.map(({ from, note }) => `From dataversion ${from} to ${from + 1}: ${note}`)
            .join('\n\n'),
          type: 'object',
          required: [
            'specversion',
            'id',
            'source',
            'type',
            'subject',
            ...(stream.requireTime.includes(type) ? ['time'] : []),
            ...(stream.ordering === 'version' ? ['aggregateversion'] : []),
          ],
          properties: {
            specversion: { const: '1.0' },
            id: text,
            source: text,
            type: { const: type },
            subject: text,
            time: { ...text, format: 'date-time' },
            ...(stream.ordering === 'version' && { aggregateversion: whole, aggregateepoch: whole }),
            dataversion: {
              ...whole,
              description: `\`data\` is shown as of version ${(stream.upcasters.get(type)?.length ?? 0) + 1}. Default 1.`,
            },
            data: jsonSchemaOf(schema),
          },
        })),
    ),
  }
  const many = { type: 'array', items: one }
  return {
    description: 'In binary mode the attributes are `ce-` headers, and the body is `data` alone.',
    content: {
      'application/cloudevents+json': { schema: one },
      'application/cloudevents-batch+json': { schema: many },
      'application/json': { schema: { oneOf: [one, many] } },
    },
  }
}

/** Not every validator can describe itself. One that cannot is shown as taking any data. */
function jsonSchemaOf(schema: StandardSchemaV1): object {
  try {
    const { jsonSchema } = (schema as unknown as StandardJSONSchemaV1)['~standard']
    return { ...jsonSchema.input({ target: 'draft-2020-12' }), $schema: undefined }
  } catch {
    return {}
  }
}
