import { type Engine, startEngine } from 'evenkeel'
import { destination, type Logger, pino } from 'pino'
import { retailApp } from '../retail/app.js'
import { withdrawAnnouncement } from './data-files.js'
import type { Place } from './options.js'

export function stderrLogger(level: 'info' | 'warn'): Logger {
  return pino({ level, timestamp: pino.stdTimeFunctions.isoTime }, destination({ dest: 2, sync: true }))
}

/** Opens the retail app's store, with its consumers not yet running. */
export async function openStore(
  { data, database }: Place,
  options: { upgrade: boolean; logger: Logger },
): Promise<Engine> {
  if (database) return startEngine(retailApp, { database, consume: false, ...options })

  const engine = await startEngine(retailApp, { data, consume: false, ...options })
  // This process holds the directory now, so any server that it names is gone.
  withdrawAnnouncement(data)
  return engine
}
