import { type App, type Engine, type EngineOptions, startEngine } from 'evenkeel'
import { destination, type Logger, pino } from 'pino'
import { withdrawAnnouncement } from './data-files.js'
import { type Place, storeOf } from './options.js'
import { tuneForBatches } from './tuning.js'

export function stderrLogger(level: 'info' | 'warn' | 'fatal'): Logger {
  return pino({ level, timestamp: pino.stdTimeFunctions.isoTime }, destination({ dest: 2, sync: true }))
}

/** Opens the app's store, with its consumers not yet running. */
export async function openStore(
  app: App,
  place: Place,
  options: Omit<EngineOptions, 'data' | 'database' | 'pool' | 'kafka' | 'consume'>,
): Promise<Engine> {
  tuneForBatches()
  const engine = await startEngine(app, { ...storeOf(place), kafka: place.kafka, consume: false, ...options })
  // This process holds the directory now, so any server that it names is gone.
  if (!place.database) withdrawAnnouncement(place.data)
  return engine
}
