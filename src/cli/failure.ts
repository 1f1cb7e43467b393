import { EvenkeelError } from 'evenkeel'
import pg from 'pg'
import { ApiError } from '../client/transport.js'
import { ImportError } from '../retail/import/options.js'

/** A failure whose message is all that the user needs. */
export class CommandError extends Error {}

/** What to print for an error. Only a fault in Evenkeel itself comes with its stack. */
export function explain(error: unknown): string {
  if (!(error instanceof Error)) return `error: ${error}`
  if (error instanceof pg.DatabaseError) return `error: The database says: ${error.message}.`
  if (error instanceof ApiError && error.status === 401)
    return `error: ${error.message} Set EVENKEEL_TOKEN to the server's admin token, or to a key.`
  const expected =
    [ApiError, CommandError, EvenkeelError, ImportError].some((type) => error instanceof type) ||
    'syscall' in error
  return `error: ${expected ? error.message : error.stack}`
}
