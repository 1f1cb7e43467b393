import { STATUS_CODES } from 'node:http'
import type { FastifyError, FastifyReply, FastifyRequest } from 'fastify'
import { type ErrorCode, EvenkeelError } from '../engine/errors.js'
import { outlineOf } from '../engine/logger.js'

/** Throw this from a route to answer with `application/problem+json`. */
export class Problem extends Error {
  readonly statusCode: number
  readonly code: string
  readonly members: object

  constructor(statusCode: number, code: string, detail: string, members: object = {}) {
    super(detail)
    this.statusCode = statusCode
    this.code = code
    this.members = members
  }
}

const STATUS_OF: Partial<Record<ErrorCode, number>> = {
  'malformed-json': 400,
  'invalid-event': 400,
  'invalid-option': 400,
  'unknown-consumer': 404,
  'not-parked': 404,
  'no-loss': 404,
  'unknown-replay': 404,
  'unknown-key': 404,
  'wrong-action': 409,
  'replay-failed': 409,
  'migration-failed': 409,
  'backup-refused': 409,
  'limit-exceeded': 413,
  'unsupported-media-type': 415,
  overloaded: 429,
  'database-unavailable': 503,
  'broker-unavailable': 503,
  'topic-unavailable': 503,
  'no-intake': 503,
  'migration-needed': 503,
  'log-moved': 503,
  'storage-failed': 503,
  'store-too-new': 503,
  'engine-stopped': 503,
}

export function bodyTooLarge(): Problem {
  return new Problem(
    413,
    'limit-exceeded',
    'The body is over the limit of 16 MiB a request. Nothing was stored.',
  )
}

export function sendProblem(error: unknown, request: FastifyRequest, reply: FastifyReply): void {
  const { statusCode: status, code, message: detail, members } = toProblem(error)
  if (status === 500)
    request.log.error(
      { method: request.method, route: request.routeOptions.url, error: outlineOf(error) },
      'A request failed',
    )
  if (status === 401) reply.header('www-authenticate', 'Bearer')
  if (status === 429 || status === 503) reply.header('retry-after', 1)
  reply
    .code(status)
    .type('application/problem+json')
    .send(JSON.stringify({ title: STATUS_CODES[status], status, code, detail, ...members }))
}

function toProblem(error: unknown): Problem {
  if (error instanceof Problem) return error
  if (error instanceof EvenkeelError) {
    const status = STATUS_OF[error.code]
    // The cause may name hosts and paths, which are for the log only.
    const part = error.code === 'broker-unavailable' ? 'Kafka' : 'The store'
    if (status === 503 && !['topic-unavailable', 'no-intake'].includes(error.code))
      return new Problem(503, error.code, `${part} is unavailable. Trying again is safe.`)
    if (status) return new Problem(status, error.code, error.message, error.location)
  }
  const { code, statusCode = 500, message, validation } = Object(error) as FastifyError
  if (code === 'FST_ERR_CTP_BODY_TOO_LARGE') return bodyTooLarge()
  if (validation) {
    const issues = validation
      .slice(0, 5)
      .map((issue) => [issue.instancePath.slice(1), issue.message].filter(Boolean).join(': '))
    return new Problem(400, 'invalid-request', `${issues.join('; ')}.`)
  }
  if (statusCode >= 400 && statusCode < 500) return new Problem(statusCode, 'invalid-request', message)
  return new Problem(500, 'internal-error', "The request failed. The server's log says where.")
}
