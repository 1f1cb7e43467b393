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
