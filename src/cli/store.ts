import { type App, type Engine, type EngineOptions, startEngine } from 'evenkeel'
import { destination, type Logger, pino } from 'pino'
import { withdrawAnnouncement } from './data-files.js'
import type { Place } from './options.js'
import { tuneForBatches } from './tuning.js'

export function stderrLogger(level: 'info' | 'warn' | 'fatal'): Logger {
  return pino({ level, timestamp: pino.stdTimeFunctions.isoTime }, destination({ dest: 2, sync: true }))
}

/** Opens the app's store, with its consumers not yet running. */
export async function openStore(
  app: App,
  { data, database, kafka }: Place,
  options: Omit<EngineOptions, 'data' | 'database' | 'pool' | 'kafka' | 'consume'>,
): Promise<Engine> {
  tuneForBatches()
  if (database) return startEngine(app, { database, kafka, consume: false, ...options })

  const engine = await startEngine(app, { data, kafka, consume: false, ...options })
  // This process holds the directory now, so any server that it names is gone.
  withdrawAnnouncement(data)
  return engine
}
