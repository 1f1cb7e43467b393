import { chmodSync, mkdtempSync, readdirSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { expect, onTestFinished, test } from 'vitest'
import { query } from '../../scripts/postgres.js'
import { note, notesApp, send } from '../support/notes-app.mjs'
import { ROOT, run } from '../support/processes.js'
import { describeKafka, postgresStore, start } from '../support/stores.js'

describeKafka('npm run services', () => {
  test('names a database and a broker that work, and leaves nothing behind when interrupted', {
    tags: 'slow',
  }, async () => {
    // PostgreSQL runs as another user under root, and must be able to enter it.
    const TMPDIR = mkdtempSync(join(tmpdir(), 'evenkeel-services-'))
    chmodSync(TMPDIR, 0o755)
    onTestFinished(() => rmSync(TMPDIR, { recursive: true, force: true }))
    const services = run('npm', ['run', '--silent', 'services'], { cwd: ROOT, env: { TMPDIR } })
    onTestFinished(() => services.kill('SIGINT'))
    const [, database, kafka] = await services.printed(
      /^EVENKEEL_DATABASE=(\S+)\nEVENKEEL_KAFKA=(127\.0\.0\.1:\d+)\n/,
    )

    const engine = await start(notesApp(), { database, kafka })
    expect(await send(engine, note(1))).toEqual(['applied'])
    await engine.stop()

    expect(await services.kill('SIGTERM')).toMatchObject({ code: 0 })
    expect(readdirSync(TMPDIR).filter((name) => name.startsWith('evenkeel'))).toEqual([])
    await expect(query(database, 'select')).rejects.toThrow()
    await expect(start(notesApp(), { ...(await postgresStore()), kafka })).rejects.toThrow('ECONNREFUSED')
  })
})
