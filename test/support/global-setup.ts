import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { openEmbedded } from '#dist/engine/database/embedded/embedded'
import { findPostgres, INSTALL_POSTGRES, startPostgres } from '../../scripts/postgres.js'

export default async function setUp({ provide }) {
  if (!findPostgres()) {
    if (process.env.TEST_REQUIRE_PROGRAMS)
      throw new Error(`The PostgreSQL suites cannot run: ${INSTALL_POSTGRES}.`)
    console.warn(`Skipping the PostgreSQL suites. To run them, ${INSTALL_POSTGRES}.`)
  }
  const postgres = findPostgres() ? await startPostgres({ max_connections: '300' }) : undefined
  const scratch = mkdtempSync(join(tmpdir(), 'evenkeel-test-'))

  // Making an embedded database takes seconds, and copying an empty one does not.
  await (await openEmbedded(join(scratch, 'empty'), console).then(touch)).close()

  provide('postgresUrl', postgres?.url ?? '')
  provide('scratch', scratch)
  return async () => {
    await postgres?.remove()
    rmSync(scratch, { recursive: true, force: true })
  }
}

async function touch(database) {
  await database.transaction(async () => {})
  return database
}
