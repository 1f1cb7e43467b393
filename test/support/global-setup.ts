import { mkdtempSync } from 'node:fs'
import { rm } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { openEmbedded } from '#dist/engine/database/embedded/embedded'
import { hasJava, INSTALL_JAVA, startKafka } from '../../scripts/kafka.js'
import { findPostgres, INSTALL_POSTGRES, startPostgres } from '../../scripts/postgres.js'

/** Tests leave hundreds of databases behind, which need be neither logged as they are made, vacuumed nor checkpointed. */
const SHARED_SERVER = {
  max_connections: '500',
  autovacuum: 'off',
  checkpoint_timeout: '1h',
  max_wal_size: '8GB',
  wal_level: 'minimal',
  max_wal_senders: '0',
}

export default async function setUp({ provide }) {
  const withPostgres = available('PostgreSQL', findPostgres(), INSTALL_POSTGRES)
  const withKafka = withPostgres && available('Kafka', hasJava(), INSTALL_JAVA)
  const [postgres, kafka] = await Promise.all([
    withPostgres ? startPostgres(SHARED_SERVER) : undefined,
    // The cleaner looks often, for the test of compaction.
    withKafka ? startKafka({ settings: { 'log.cleaner.backoff.ms': 500 } }) : undefined,
  ])
  const scratch = mkdtempSync(join(tmpdir(), 'evenkeel-test-'))

  // Making an embedded database takes seconds, and copying an empty one does not.
  await (await openEmbedded(join(scratch, 'empty'), console).then(touch)).close()

  provide('postgresUrl', postgres?.url ?? '')
  provide('kafkaAddress', kafka?.address ?? '')
  provide('scratch', scratch)
  return async () => {
    await Promise.all([postgres?.remove(), kafka?.remove(), rm(scratch, { recursive: true, force: true })])
  }
}

function available(name, found, install) {
  if (found) return true
  if (process.env.TEST_REQUIRE_PROGRAMS) throw new Error(`The ${name} suites cannot run: ${install}.`)
  console.warn(`Skipping the suites that need ${name}. To run them, ${install}.`)
  return false
}

async function touch(database) {
  await database.transaction(async () => {})
  return database
}
