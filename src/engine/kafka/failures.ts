import { setTimeout as sleep } from 'node:timers/promises'
import { findErrorBy, GenericError, MultipleErrors, ProtocolError } from '@platformatic/kafka'
import { EvenkeelError, hasCode, messageOf } from '../errors.js'

const SETTLING_MS = 5000

/** The client wraps each failure in several layers. Only the innermost say what happened. */
export function causeOf(error: unknown): string {
  return [...new Set(rootsOf(error).map(describe))].slice(0, 3).join('; ')
}

function rootsOf(error: unknown): unknown[] {
  if (error instanceof AggregateError && error.errors.length > 0) return error.errors.flatMap(rootsOf)
  return isFromClient(error) && error.cause ? rootsOf(error.cause) : [error]
}

export function isFromClient(error: unknown): error is Error {
  return error instanceof GenericError || error instanceof MultipleErrors
}

function describe(error: unknown): string {
  const text =
    error instanceof ProtocolError ? `${error.serverErrorMessage || error.message}` : messageOf(error)
  return `${text.trim().replace(/\.$/, '')}${error instanceof ProtocolError ? ` (${error.apiId})` : ''}`
}

/** Whether the broker answered with one of these error codes. */
export function answered(error: unknown, ...codes: string[]): boolean {
  return codes.some((code) => findErrorBy(error as Error, 'apiId', code))
}

export function unavailable(doing: string, error: unknown): EvenkeelError {
  if (hasCode(error, 'topic-unavailable')) return error
  return new EvenkeelError('broker-unavailable', `Cannot ${doing}: ${causeOf(error)}.`, { cause: error })
}

/** Tries again, for a few seconds, while the cluster answers that a topic or its leaders are in flux. */
export async function onceSettled<T>(attempt: () => Promise<T>): Promise<T> {
  for (const deadline = performance.now() + SETTLING_MS; ; await sleep(100)) {
    try {
      return await attempt()
    } catch (error) {
      const inFlux =
        findErrorBy(error as Error, 'hasStaleMetadata', true) ||
        answered(
          error,
          'UNKNOWN_LEADER_EPOCH',
          'OFFSET_NOT_AVAILABLE',
          'COORDINATOR_LOAD_IN_PROGRESS',
          'COORDINATOR_NOT_AVAILABLE',
        )
      if (!inFlux || performance.now() > deadline) throw error
    }
  }
}
