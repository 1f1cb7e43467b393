import { destination, type Logger as Pino, pino } from 'pino'

type Write = (fields: Record<string, unknown>, message: string) => void

/** Where the engine reports. A pino logger fits. */
export interface Logger {
  info: Write
  warn: Write
  error: Write
}

/** Trouble must be heard even when nobody set up logging. */
export function defaultLogger(): Pino {
  return pino({ level: 'warn' }, destination({ dest: 2, sync: true }))
}

/** An error without its words. */
export interface ErrorOutline {
  type: string
  /** Such as an SQLSTATE, or `ECONNREFUSED`. */
  code?: string
  /** The frames of its stack. */
  stack?: string
  cause?: ErrorOutline
}

/**
 * What the log may hold of an error from an app's code. Its message could quote a payload or a URL's
 * password, as those of PostgreSQL, query builders, mail servers and `fetch` do.
 */
export function outlineOf(error: unknown, causes = 3): ErrorOutline {
  if (!(error instanceof Error)) return { type: typeof error }
  const { message, stack, cause, code } = error as NodeJS.ErrnoException
  // A stack begins with the message, whose own lines may look like frames.
  const start = String(stack).indexOf(message)
  const lines =
    start < 0
      ? []
      : String(stack)
          .slice(start + String(message).length)
          .split('\n')
  return {
    type: error.constructor.name,
    code: typeof code === 'string' && /^[\w -]{1,40}$/.test(code) ? code : undefined,
    stack: lines.filter((line) => /^ {4}at .*:\d+:\d+\)?$/.test(line)).join('\n') || undefined,
    cause: cause !== undefined && causes > 0 ? outlineOf(cause, causes - 1) : undefined,
  }
}
