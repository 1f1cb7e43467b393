// Runs an empty PostgreSQL and a Kafka broker until it is interrupted, and prints the variables that name them.

import { startKafka } from './kafka.js'
import { startPostgres } from './postgres.js'

// Each server is killed and its files are removed as this process exits, also while they start.
for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => process.exit())

try {
  console.error('Starting PostgreSQL and Kafka. The first time, Maven downloads the broker.')
  const [postgres, kafka] = await Promise.all([startPostgres(), startKafka()])
  console.log(`EVENKEEL_DATABASE=${postgres.url}\nEVENKEEL_KAFKA=${kafka.address}`)
  console.error(
    'Both are ready. Export those variables in another terminal. Ctrl-C stops both and deletes their data.',
  )
} catch (error) {
  console.error(`error: ${(error as Error).message}`)
  process.exit(1)
}
